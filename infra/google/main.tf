terraform {
  required_version = ">= 1.8"
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google", version = "~> 7.33" }
    helm   = { source = "registry.terraform.io/hashicorp/helm", version = "~> 3.1" }
  }
}

locals {
  region   = regex("^(.*)-[a-z]$", var.zone)[0]
  registry = "${local.region}-docker.pkg.dev/${var.project}/${var.name}"
  image    = "${local.registry}/cpu:${var.image_tag}"
}

provider "google" {
  project = var.project
  region  = local.region
}

resource "google_project_service" "needed" {
  for_each           = toset(["artifactregistry", "cloudresourcemanager", "compute", "container", "iam", "iamcredentials", "storage"])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

output "registry" {
  value = local.registry
}

output "kubectl" {
  description = "The command that points kubectl at the cluster."
  value       = "gcloud container clusters get-credentials ${var.name} --zone ${var.zone} --project ${var.project}"
}

output "deploy" {
  description = "The settings for tradewind.yaml."
  value = yamlencode({
    root = "gs://${var.bucket}"
    deploy = {
      type      = "kubernetes"
      image     = local.image
      gpu_image = "${local.registry}/gpu:${var.image_tag}"
      max_gpus  = var.max_gpus
    }
  })
}
