//go:build brokers

package fleet

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/results"
)

func kubectl(stdin string, args ...string) ([]byte, error) {
	cmd := exec.Command("kubectl", args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, out)
	}
	return out, err
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// startControlPlane runs etcd, the API server and the controllers, and points kubectl at them.
// Its namespace "load" admits only pods that meet the restricted security standard.
func startControlPlane(t *testing.T) {
	etcdPort, apiPort, managerPort := testserver.FreePort(t), testserver.FreePort(t), testserver.FreePort(t)
	etcd := fmt.Sprintf("http://127.0.0.1:%d", etcdPort)
	testserver.Start(t, testserver.Program{Name: "etcd", Port: etcdPort, Args: []string{
		"--data-dir=" + t.TempDir(), "--listen-client-urls=" + etcd, "--advertise-client-urls=" + etcd, "--unsafe-no-fsync",
		fmt.Sprintf("--listen-peer-urls=http://127.0.0.1:%d", testserver.FreePort(t)),
	}})
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	keyFile := testserver.WriteFile(t, "accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	testserver.Start(t, testserver.Program{Name: "kube-apiserver", Port: apiPort, Args: []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		fmt.Sprintf("--secure-port=%d", apiPort), "--cert-dir=" + t.TempDir(), "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file=" + testserver.WriteFile(t, "tokens.csv", "test-token,admin,1,system:masters\n"),
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile, "--service-account-issuer=tickstorm-test",
	}})
	kubeconfig := testserver.WriteFile(t, "kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:%d", "insecure-skip-tls-verify": true}}],
		"users": [{"name": "test", "user": {"token": "test-token"}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "load"}}]}`, apiPort))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	eventually(t, func() error { _, err := kubectl("", "get", "--raw=/readyz"); return err })
	testserver.Start(t, testserver.Program{Name: "kube-controller-manager", Port: managerPort, Args: []string{
		"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--bind-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", managerPort),
		"--controllers=job-controller,serviceaccount-controller,garbage-collector-controller",
	}})
	if _, err := kubectl(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "load", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, "create", "-f-"); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() error { _, err := kubectl("", "get", "serviceaccount", "default"); return err })
}

// node stands in for a kubelet: it runs each pod as a process, and serves its log to the API server.
type node struct {
	t           *testing.T
	logs        string
	controlPort int
	running     sync.Map // pod name to a channel that closes when its process ends
	processes   sync.WaitGroup
}

type podSpec struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		Hostname, Subdomain string
		Containers          []struct {
			Command []string
			Env     []struct {
				Name, Value string
				ValueFrom   struct {
					FieldRef     struct{ FieldPath string }
					SecretKeyRef struct{ Name, Key string }
				}
			}
		}
	}
}

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.Split(r.URL.Path, "/")[3] // /containerLogs/namespace/pod/container
	log, err := os.Open(filepath.Join(n.logs, name))
	ended, known := n.running.Load(name)
	if err != nil || !known {
		http.NotFound(w, r)
		return
	}
	defer log.Close()
	for over := false; !over && r.Context().Err() == nil; w.(http.Flusher).Flush() {
		select {
		case <-ended.(chan struct{}):
			over = true
		case <-time.After(50 * time.Millisecond):
		}
		_, _ = io.Copy(w, log)
	}
}

func (n *node) serve(ctx context.Context) {
	defer n.processes.Wait()
	for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		var pods struct{ Items []podSpec }
		out, _ := kubectl("", "get", "pods", "-ojson")
		_ = json.Unmarshal(out, &pods) // tried again in a moment
		for _, p := range pods.Items {
			ended := make(chan struct{})
			if _, known := n.running.LoadOrStore(p.Metadata.Name, ended); !known {
				n.processes.Go(func() {
					defer close(ended)
					if err := n.run(ctx, p); err != nil && ctx.Err() == nil {
						n.t.Errorf("pod %s: %v", p.Metadata.Name, err)
					}
				})
			}
		}
	}
}

func (n *node) run(ctx context.Context, p podSpec) error {
	container := p.Spec.Containers[0]
	if got := strings.Join(container.Command, " "); got != "tickstorm fleet worker" {
		return fmt.Errorf("the command is %q", got)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(n.logs, container.Command[0]), container.Command[1:]...)
	// What the cluster's DNS and the pod's own address would give.
	job := p.Metadata.Labels["batch.kubernetes.io/job-name"]
	resolve := strings.NewReplacer(fmt.Sprintf("%s-0.%s:%d", job, p.Spec.Subdomain, controlPort), fmt.Sprintf("127.0.0.1:%d", n.controlPort))
	for _, variable := range container.Env {
		value := resolve.Replace(variable.Value)
		switch from := variable.ValueFrom; {
		case from.FieldRef.FieldPath == "status.podIP":
			value = "127.0.0.1"
		case from.FieldRef.FieldPath != "":
			value = p.Metadata.Labels[strings.Split(from.FieldRef.FieldPath, "'")[1]]
		case from.SecretKeyRef.Name != "":
			encoded, err := kubectl("", "get", "secret", from.SecretKeyRef.Name, "-ojsonpath={.data."+from.SecretKeyRef.Key+"}")
			if err != nil {
				return err
			}
			decoded, _ := base64.StdEncoding.DecodeString(string(encoded))
			value = string(decoded)
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+value)
	}
	log, err := os.Create(filepath.Join(n.logs, p.Metadata.Name))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if _, err := kubectl(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": %q}, "target": {"kind": "Node", "name": "node"}}`, p.Metadata.Name), "create", "-f-"); err != nil {
		return err
	}
	if _, err := kubectl("", "patch", "pod", p.Metadata.Name, "--subresource=status", "-p", `{"status": {"phase": "Running"}}`); err != nil {
		return err
	}
	return cmd.Run()
}

func TestJobBringsBackOneResult(t *testing.T) {
	n := &node{t: t, logs: t.TempDir(), controlPort: testserver.FreePort(t)}
	if out, err := exec.Command("go", "build", "-o", n.logs, "../../cmd/tickstorm").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	startControlPlane(t)
	kubelet := httptest.NewTLSServer(n)
	defer kubelet.Close()
	if _, err := kubectl(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}, "status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
		"daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`, kubelet.Listener.Addr().(*net.TCPAddr).Port), "create", "-f-"); err != nil {
		t.Fatal(err)
	}
	ctx, stopNode := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { n.serve(ctx) })
	defer serving.Wait()
	defer stopNode()

	f := Fleet{Workers: 3, Kubernetes: &Kubernetes{Image: "tickstorm"}, StartTimeout: time.Minute}
	config := configFor(t, strings.Replace(brokerURL(t), "://", "://user:hunter2@", 1), "rate: 20\nduration: 3s\nsubscribers: [{count: 3, books: 3}]")
	result, err := f.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	if wantExact(t, result); result.Verdict != results.Pass || result.Fleet.Workers != 3 || result.Book.Keepers != 3 {
		t.Errorf("%s: %q", result.Verdict, result.Reasons)
	}
	if left, err := kubectl("", "get", "jobs,services,secrets", "-oname"); err != nil || strings.Contains(string(left), "tickstorm") {
		t.Errorf("left behind: %s %v", left, err)
	}

	manifests, err := f.Manifests(config)
	if err == nil {
		_, err = kubectl(string(manifests), "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f-")
	}
	if err != nil {
		t.Error(err)
	}
}
