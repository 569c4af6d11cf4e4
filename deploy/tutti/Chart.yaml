apiVersion: v2
name: tutti
description: A Kubernetes gang scheduler for AI and batch clusters
type: application
version: 0.1.0
appVersion: 0.1.0
