package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
)

const (
	runLabel      = "app.kubernetes.io/instance"
	containerName = "tickstorm"
	controlPort   = 4222
	nonRootUser   = 65532
)

type object = map[string]any

// Manifests gives the Service and the Job of a run on Kubernetes, as YAML. It leaves out the
// Secret, and says in a comment how to make it.
func (f Fleet) Manifests(config bench.Config) ([]byte, error) {
	if f.Kubernetes == nil {
		return nil, errors.New("a local fleet has no manifests")
	}
	orders, err := f.orders(config)
	if err != nil {
		return nil, err
	}
	j := &job{Kubernetes: *f.Kubernetes, orders: orders, name: "tickstorm-" + plan.NewRunID()}
	manifests, err := j.manifests(false)
	return append(fmt.Appendf(nil, `# The Job needs a Secret in its namespace, which is never printed:
#   kubectl create secret generic %[1]s --from-literal=token="$(openssl rand -hex 16)"
# For a broker that needs a login, add:
#   --from-literal=credentials='{"logins": {"": {"user": "USER", "password": "PASSWORD"}}}'
# A URL with a masked path, or with a token in its options, goes there whole, as "target" or "subscribeTo".
# The last line of worker 0's log is the result:
#   kubectl logs --tail=1 -l %[2]s=%[1]s,batch.kubernetes.io/job-completion-index=0 > result.json
`, j.name, runLabel), manifests...), err
}

func (j *job) manifests(withSecret bool) ([]byte, error) {
	if j.Image == "" {
		return nil, errors.New("a fleet on Kubernetes needs an image")
	}
	var objects []object
	if withSecret {
		objects = append(objects, j.object("v1", "Secret", "stringData", object{"token": j.orders.token, "credentials": j.orders.secret()}))
	}
	objects = append(objects,
		// Headless, so that worker 0 has a name in DNS as soon as it has an address.
		j.object("v1", "Service", "spec", object{
			"clusterIP": "None", "publishNotReadyAddresses": true, "selector": j.labels(),
			"ports": []object{{"name": "control", "port": controlPort}},
		}),
		j.object("batch/v1", "Job", "spec", object{
			"completionMode": "Indexed", "completions": j.orders.Workers, "parallelism": j.orders.Workers,
			"backoffLimitPerIndex":  0, // a lost worker is not replaced, and the others get to hand in
			"activeDeadlineSeconds": int(j.orders.lifetime().Seconds()),
			"template":              object{"metadata": object{"labels": j.labels()}, "spec": j.podSpec()},
		}))

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, o := range objects {
		if err := encoder.Encode(o); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func (j *job) labels() object { return object{"app.kubernetes.io/name": "tickstorm", runLabel: j.name} }

func (j *job) object(apiVersion, kind, bodyKey string, body object) object {
	metadata := object{"name": j.name, "labels": j.labels()}
	if j.Namespace != "" {
		metadata["namespace"] = j.Namespace
	}
	return object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, bodyKey: body}
}

func (j *job) podSpec() object {
	secret := func(key string, optional bool) object {
		return object{"secretKeyRef": object{"name": j.name, "key": key, "optional": optional}}
	}
	return object{
		"restartPolicy": "Never", "subdomain": j.name, "automountServiceAccountToken": false, "enableServiceLinks": false,
		"securityContext": object{"runAsNonRoot": true, "runAsUser": nonRootUser, "runAsGroup": nonRootUser, "seccompProfile": object{"type": "RuntimeDefault"}},
		"topologySpreadConstraints": []object{{
			"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
			"labelSelector": object{"matchLabels": j.labels()},
		}},
		"volumes": []object{{"name": "tmp", "emptyDir": object{}}},
		"containers": []object{{
			"name": containerName, "image": j.Image, "command": []string{"tickstorm", "fleet", "worker"},
			"env": []object{
				{"name": ordersVariable, "value": j.orders.public()},
				{"name": leadVariable, "value": fmt.Sprintf("%[1]s-0.%[1]s:%d", j.name, controlPort)},
				{"name": hostVariable, "valueFrom": object{"fieldRef": object{"fieldPath": "status.podIP"}}},
				{"name": tokenVariable, "valueFrom": secret("token", false)},
				{"name": credentialsVariable, "valueFrom": secret("credentials", j.orders.secret() == "{}")},
			},
			// No CPU limit: throttling would show up as latency.
			"resources":       object{"requests": object{"cpu": cmp.Or(j.CPU, "1"), "memory": cmp.Or(j.Memory, "512Mi")}},
			"securityContext": object{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": object{"drop": []string{"ALL"}}},
			"volumeMounts":    []object{{"name": "tmp", "mountPath": "/tmp"}},
		}},
	}
}
