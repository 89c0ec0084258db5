locals {
  trusted = {
    cluster = "eks.amazonaws.com"
    nodes   = "ec2.amazonaws.com"
    jobs    = "pods.eks.amazonaws.com"
  }
  managed_policies = {
    AmazonEKSClusterPolicy             = "cluster"
    AmazonEKSComputePolicy             = "cluster"
    AmazonEKSBlockStoragePolicy        = "cluster"
    AmazonEKSLoadBalancingPolicy       = "cluster"
    AmazonEKSNetworkingPolicy          = "cluster"
    AmazonEKSWorkerNodeMinimalPolicy   = "nodes"
    AmazonEC2ContainerRegistryPullOnly = "nodes"
  }
}

resource "aws_iam_role" "each" {
  for_each = local.trusted
  name     = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = each.value }
      Action    = ["sts:AssumeRole", "sts:TagSession"]
    }]
  })
}

resource "aws_iam_role_policy_attachment" "each" {
  for_each   = local.managed_policies
  role       = aws_iam_role.each[each.value].name
  policy_arn = "arn:aws:iam::aws:policy/${each.key}"
}

resource "aws_iam_role_policy" "jobs" {
  name = "bucket"
  role = aws_iam_role.each["jobs"].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect   = "Allow"
        Action   = ["s3:ListBucket", "s3:GetBucketLocation"]
        Resource = aws_s3_bucket.root.arn
      },
      {
        Effect   = "Allow"
        Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
        Resource = "${aws_s3_bucket.root.arn}/*"
      },
    ]
  })
}

resource "aws_eks_pod_identity_association" "jobs" {
  cluster_name    = aws_eks_cluster.main.name
  namespace       = "tradewind"
  service_account = "tradewind"
  role_arn        = aws_iam_role.each["jobs"].arn
}
