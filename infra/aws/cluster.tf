# In Auto Mode, AWS runs the autoscaler, the GPU drivers, the identity agent and the nodes' upgrades.
# `general-purpose` is the CPU pool. The worker's chart adds the GPU pool.
resource "aws_eks_cluster" "main" {
  name                          = var.name
  role_arn                      = aws_iam_role.each["cluster"].arn
  bootstrap_self_managed_addons = false

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }
  compute_config {
    enabled       = true
    node_pools    = ["general-purpose"]
    node_role_arn = aws_iam_role.each["nodes"].arn
  }
  kubernetes_network_config {
    elastic_load_balancing {
      enabled = true
    }
  }
  storage_config {
    block_storage {
      enabled = true
    }
  }
  upgrade_policy {
    support_type = "STANDARD" # an ageing version is upgraded, not billed at the extended rate
  }
  vpc_config {
    subnet_ids              = aws_subnet.nodes[*].id
    endpoint_private_access = true
  }
  depends_on = [aws_iam_role_policy_attachment.each, aws_route_table_association.nodes]
}
