apiVersion: v2
name: tradewind-worker
description: A Prefect worker that starts Tradewind's jobs in its own namespace
version: 1.0.0
