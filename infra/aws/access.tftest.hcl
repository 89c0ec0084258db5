mock_provider "helm" {}
mock_provider "aws" {
  mock_data "aws_availability_zones" {
    defaults = { names = ["a", "b"] }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::123456789012:role/example" }
  }
  mock_resource "aws_s3_bucket" {
    defaults = { arn = "arn:aws:s3:::example" }
  }
  mock_resource "aws_eks_cluster" {
    defaults = { certificate_authority = [{ data = "" }] }
  }
}

variables {
  bucket = "example"
}

run "private_by_default" {
  command = plan
  assert {
    condition     = aws_s3_bucket_public_access_block.root.block_public_policy && length(aws_s3_bucket_policy.public) == 0
    error_message = "The bucket is open."
  }
  assert {
    condition     = jsondecode(aws_iam_role_policy.jobs.policy).Statement[*].Resource == ["arn:aws:s3:::example", "arn:aws:s3:::example/*"]
    error_message = "The jobs reach more than the bucket."
  }
}

run "only_results_can_be_opened" {
  command = plan
  variables {
    public_results = true
  }
  assert {
    condition     = jsondecode(aws_s3_bucket_policy.public[0].policy).Statement[0].Resource == "arn:aws:s3:::example/results/*"
    error_message = "More than results/ is public."
  }
  assert {
    condition     = one(aws_s3_bucket_cors_configuration.public[0].cors_rule).allowed_methods == toset(["GET", "HEAD"])
    error_message = "Pages on other sites must be able to read, and only to read."
  }
}

run "on_demand_with_a_server" {
  command = plan
  variables {
    spot_gpus      = false
    prefect_server = true
  }
  assert {
    condition     = !yamldecode(helm_release.worker.values[0]).eks.spot && yamldecode(helm_release.worker.values[0]).server.enabled
    error_message = "An option has no effect."
  }
}
