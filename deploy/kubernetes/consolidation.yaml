# The job only asks for a run and waits for it. The workers do the work, so it needs little.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightfold-consolidation
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 43200
  jobTemplate:
    spec:
      backoffLimit: 3
      template:
        metadata:
          labels:
            app.kubernetes.io/component: consolidation
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # It would put variables such as NIGHTFOLD_PORT=tcp://... among the settings.
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: consolidation
              image: nightfold
              args: [consolidate, --all-tenants]
              envFrom:
                - configMapRef:
                    name: nightfold
                - secretRef:
                    name: nightfold
              resources:
                requests:
                  cpu: 100m
                  memory: 256Mi
                limits:
                  memory: 1Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: data
                  mountPath: /data
                - name: tmp
                  mountPath: /tmp
          volumes:
            - name: data
              persistentVolumeClaim:
                claimName: nightfold-attachments
            - name: tmp
              emptyDir: {}
