resource "aws_s3_bucket" "root" {
  bucket = var.bucket
}

resource "aws_s3_bucket_public_access_block" "root" {
  bucket                  = aws_s3_bucket.root.id
  block_public_acls       = true
  ignore_public_acls      = true
  block_public_policy     = !var.public_results
  restrict_public_buckets = !var.public_results
}

resource "aws_s3_bucket_policy" "public" {
  count  = var.public_results ? 1 : 0
  bucket = aws_s3_bucket.root.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Allow"
        Principal = "*"
        Action    = "s3:GetObject"
        Resource  = "${aws_s3_bucket.root.arn}/results/*"
      },
      {
        Effect    = "Allow"
        Principal = "*"
        Action    = "s3:ListBucket"
        Resource  = aws_s3_bucket.root.arn
        Condition = { StringLike = { "s3:prefix" = "results/*" } }
      },
    ]
  })
  depends_on = [aws_s3_bucket_public_access_block.root]
}

# Lets a page on another site read the results. It grants nothing that the policy does not.
resource "aws_s3_bucket_cors_configuration" "public" {
  count  = var.public_results && length(var.cors_origins) > 0 ? 1 : 0
  bucket = aws_s3_bucket.root.id
  cors_rule {
    allowed_origins = var.cors_origins
    allowed_methods = ["GET", "HEAD"]
    allowed_headers = ["*"]
    expose_headers  = ["Accept-Ranges", "Content-Length", "Content-Range", "ETag"]
    max_age_seconds = 3600
  }
}

# What is deleted can be restored for a week, as on Google Cloud.
resource "aws_s3_bucket_versioning" "root" {
  bucket = aws_s3_bucket.root.id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "root" {
  bucket = aws_s3_bucket.root.id
  rule {
    id     = "leftovers"
    status = "Enabled"
    filter {}
    noncurrent_version_expiration {
      noncurrent_days = 7
    }
    expiration {
      expired_object_delete_marker = true
    }
    abort_incomplete_multipart_upload {
      days_after_initiation = 7
    }
  }
  depends_on = [aws_s3_bucket_versioning.root]
}

resource "aws_ecr_repository" "images" {
  for_each             = toset(["cpu", "gpu"])
  name                 = "${var.name}/${each.key}"
  image_tag_mutability = "IMMUTABLE"
}
