data "google_client_config" "caller" {}

provider "helm" {
  kubernetes = {
    host                   = "https://${google_container_cluster.main.endpoint}"
    cluster_ca_certificate = base64decode(google_container_cluster.main.master_auth[0].cluster_ca_certificate)
    token                  = data.google_client_config.caller.access_token
  }
}

resource "helm_release" "worker" {
  name             = "tradewind"
  chart            = "${path.module}/../worker"
  namespace        = "tradewind"
  create_namespace = true
  wait             = false # it starts once its image is pushed and its Secret exists
  values = [yamlencode({
    image          = local.image
    server         = { enabled = var.prefect_server }
    jobAnnotations = { "iam.gke.io/gcp-service-account" = google_service_account.jobs.email }
  })]
  depends_on = [google_container_node_pool.each]
}
