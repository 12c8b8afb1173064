apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightfold-worker
spec:
  # More workers than the topic has partitions stand idle.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9420"
    spec:
      # A worker finishes the batch in hand.
      terminationGracePeriodSeconds: 60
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
        - name: worker
          image: nightfold
          args: [worker, --metrics-port, "9420"]
          envFrom:
            - configMapRef:
                name: nightfold
            - secretRef:
                name: nightfold
          ports:
            - name: http
              containerPort: 9420
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: "/readyz?exclude=incidents", port: http}
            timeoutSeconds: 8
          resources:
            requests:
              cpu: "1"
              memory: 768Mi
            limits:
              memory: 2Gi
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
