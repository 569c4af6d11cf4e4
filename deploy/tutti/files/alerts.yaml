groups:
  - name: tutti
    rules:
      - alert: TuttiHasNoLeader
        # Every replica has tutti_gangs, which tells its series from kube-scheduler's.
        expr: absent(tutti_gangs) or max by (job) (leader_election_master_status and on (job, instance) tutti_gangs) < 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of tutti leads, so no pod is being scheduled.
      - alert: TuttiGangIsShort
        expr: max by (queue) (tutti_queue_jobs{state="short"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A gang of the queue {{ $labels.queue }} holds nodes below its minimum. See tutti jobs -A.
      - alert: TuttiJobWaitsLong
        expr: max by (queue) (tutti_queue_oldest_wait_seconds) > 21600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A job of the queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.
      - alert: TuttiQueueIsStarved
        expr: >-
          max by (queue, resource) (tutti_queue_allocated{resource=~".+/gpu"})
          < 0.5 * max by (queue, resource) (tutti_queue_deserved)
          and max by (queue, resource) (tutti_queue_waiting) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The queue {{ $labels.queue }} has work waiting, and under half of its share of {{ $labels.resource }}.
      - alert: TuttiRollsGangsBack
        expr: sum(increase(tutti_gang_commits_total{result="rolled_back"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Binds are failing part of the way through gangs. See the GangRolledBack events.
