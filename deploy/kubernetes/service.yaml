apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightfold-service
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: service
  template:
    metadata:
      labels:
        app.kubernetes.io/component: service
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8420"
    spec:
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
        - name: service
          image: nightfold
          args: [serve]
          envFrom:
            - configMapRef:
                name: nightfold
            - secretRef:
                name: nightfold
          ports:
            - name: http
              containerPort: 8420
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
              cpu: 500m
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
---
apiVersion: v1
kind: Service
metadata:
  name: nightfold
spec:
  selector:
    app.kubernetes.io/component: service
  ports:
    - name: http
      port: 8420
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nightfold-service
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: service
