{{- if .Values.eks.gpuFamilies }}
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: gpu
spec:
  limits:
    nvidia.com/gpu: {{ .Values.eks.maxGpus }}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 5m}
  template:
    spec:
      nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: default}
      taints:
        - {key: nvidia.com/gpu, effect: NoSchedule}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [{{ ternary "spot" "on-demand" .Values.eks.spot }}]}
        - {key: eks.amazonaws.com/instance-gpu-count, operator: In, values: ["1"]}
        - key: eks.amazonaws.com/instance-family
          operator: In
          values: {{ toJson .Values.eks.gpuFamilies }}
{{- end }}
