# tutti replay examples/replay/jobs.csv examples/replay/nodes.yaml --config examples/replay/shortest.yaml
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: Tutti
        args: { order: shortest }
