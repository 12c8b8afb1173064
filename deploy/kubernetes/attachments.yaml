# Every pod must see the same attachments, or an erasure would miss some. With NIGHTFOLD_BLOB_URL set to an object
# store, drop this claim and make the `data` volumes emptyDirs.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nightfold-attachments
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
