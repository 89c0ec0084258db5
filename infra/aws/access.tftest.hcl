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
}
