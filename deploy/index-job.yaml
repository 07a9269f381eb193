# Indexes a range in four shards, each into a folder of its own. It has not been run on a cluster.
# Set the image, the contract, the lake and the range. The claim must be ReadWriteMany.
apiVersion: batch/v1
kind: Job
metadata:
  name: stealthscan-index
spec:
  completionMode: Indexed
  completions: 4 # the N of --shard
  parallelism: 4
  backoffLimit: 20 # a pod that is run again goes on from what its folder has
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
      containers:
        - name: index
          image: stealthscan
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          args:
            - index
            - --engine=native
            - --contract=CONTRACT
            - --lake=LAKE
            - --from=FROM
            - --to=TO
            - --shard=$(SHARD)/4
            - --out=/data/part-$(SHARD)
          resources:
            requests: { cpu: "2", memory: 512Mi }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: stealthscan-packs }
