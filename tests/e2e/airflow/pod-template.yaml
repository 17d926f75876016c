# What Wikimedia's Hadoop pod template gives a pod. A name between @ signs is filled in.
apiVersion: v1
kind: Pod
metadata:
  namespace: dyk-archive
  labels: {app: airflow, component: task-pod, routed_via: production}
spec:
  hostAliases:
    - {ip: "@address@", hostnames: [mw-api-int-ro.test, analytics-hive.test]}
  containers:
    - name: base
      image: airflow
      env:
        - {name: HADOOP_CONF_DIR, value: /etc/hadoop/conf}
        - {name: KRB5_CONFIG, value: /etc/krb5.conf}
        - {name: KRB5CCNAME, value: /tmp/airflow_krb5_ccache/krb5cc}
      volumeMounts:
        - {name: hadoop, mountPath: /etc/hadoop/conf}
        - {name: kerberos, mountPath: /etc/krb5.conf, subPath: krb5.conf}
        - {name: ticket, mountPath: /tmp/airflow_krb5_ccache, readOnly: true}
        # There, this file is in the image.
        - {name: authority, mountPath: /etc/ssl/certs/wmf-ca-certificates.crt, subPath: root.pem}
  volumes:
    - {name: hadoop, configMap: {name: hadoop}}
    - {name: kerberos, configMap: {name: kerberos}}
    - {name: ticket, secret: {secretName: ticket}}
    - {name: authority, configMap: {name: authority}}
