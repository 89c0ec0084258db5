provider "helm" {
  kubernetes = {
    host                   = aws_eks_cluster.main.endpoint
    cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "aws"
      args        = ["eks", "get-token", "--cluster-name", var.name, "--region", var.region, "--output", "json"]
    }
  }
}

resource "helm_release" "worker" {
  name             = "tradewind"
  chart            = "${path.module}/../worker"
  namespace        = "tradewind"
  create_namespace = true
  wait             = false # it starts once its image is pushed and its Secret exists
  values = [yamlencode({
    image  = local.images["cpu"]
    server = { enabled = var.prefect_server }
    eks    = { gpuFamilies = var.gpu_families, maxGpus = var.max_gpus, spot = var.spot_gpus }
  })]
}
