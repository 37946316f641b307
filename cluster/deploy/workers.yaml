# Workers for lockstep-cluster. Set the image, the address and the store.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep-workers
spec:
  replicas: 8
  selector:
    matchLabels: {app: lockstep-worker}
  template:
    metadata:
      labels: {app: lockstep-worker}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: your-registry/lockstep-cluster:your-commit
          command: [/lockstep-cluster, worker]
          args:
            - --temporal=temporal-frontend:7233
            - --store=s3://your-bucket?region=eu-west-1
          envFrom:
            # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, TEMPORAL_API_KEY and the like
            - secretRef: {name: lockstep-credentials}
          resources:
            # A worker takes its cores and its memory from these.
            limits: {cpu: "8", memory: 16Gi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
