terraform {
  required_version = ">= 1.8"
  required_providers {
    aws  = { source = "registry.terraform.io/hashicorp/aws", version = "~> 6.46" }
    helm = { source = "registry.terraform.io/hashicorp/helm", version = "~> 3.1" }
  }
}

provider "aws" {
  region = var.region
}

locals {
  images = { for kind, repository in aws_ecr_repository.images : kind => "${repository.repository_url}:${var.image_tag}" }
}

output "registry" {
  value = trimsuffix(aws_ecr_repository.images["cpu"].repository_url, "/cpu")
}

output "kubectl" {
  description = "The command that points kubectl at the cluster."
  value       = "aws eks update-kubeconfig --name ${var.name} --region ${var.region}"
}

output "deploy" {
  description = "The settings for tradewind.yaml."
  value = yamlencode({
    root = "s3://${var.bucket}"
    deploy = {
      type      = "kubernetes"
      image     = local.images["cpu"]
      gpu_image = local.images["gpu"]
      max_gpus  = var.max_gpus
      env       = { AWS_DEFAULT_REGION = var.region }
    }
  })
}
