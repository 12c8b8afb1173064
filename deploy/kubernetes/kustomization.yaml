# Nightfold on a Kafka and a Weaviate that already run. Set the image and the addresses below, then:
#
#   kubectl create secret generic nightfold --from-literal=NIGHTFOLD_COMMAND_KEY="$(openssl rand -hex 32)"
#   kubectl apply -k deploy/kubernetes
#   kubectl exec deploy/nightfold-service -- nightfold keys create --rights admin
#
# NIGHTFOLD_KAFKA_PASSWORD and NIGHTFOLD_WEAVIATE_API_KEY go into the same secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - attachments.yaml
  - consolidation.yaml
  - service.yaml
  - worker.yaml

images:
  - name: nightfold
    newName: registry.example.com/nightfold
    newTag: 0.1.0

configMapGenerator:
  - name: nightfold
    literals:
      - NIGHTFOLD_KAFKA_SERVERS=kafka:9092
      - NIGHTFOLD_WEAVIATE_URL=http://weaviate:8080
      - NIGHTFOLD_WEAVIATE_GRPC=weaviate:50051
      # Unset, it counts the node's cores, not the pod's share of them.
      - NIGHTFOLD_MODEL_THREADS=2

labels:
  - pairs:
      app.kubernetes.io/name: nightfold
    includeSelectors: true
