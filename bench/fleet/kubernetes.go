package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

// Kubernetes says how to run workers as an Indexed Job, through the user's kubectl.
type Kubernetes struct {
	Image              string
	Context, Namespace string // default: kubectl's own
	CPU, Memory        string // requested for each pod; default 1 and 512Mi
}

// job is one run's objects in a cluster.
type job struct {
	Kubernetes
	orders *orders
	name   string

	created  bool
	deleting sync.Once
	leftOver *results.Leftover
}

const kubectlTimeout = time.Minute

func (j *job) kubectl(ctx context.Context, args ...string) (*exec.Cmd, *bytes.Buffer) {
	if j.Context != "" {
		args = append(args, "--context="+j.Context)
	}
	if j.Namespace != "" {
		args = append(args, "--namespace="+j.Namespace)
	}
	cmd, stderr := exec.CommandContext(ctx, "kubectl", args...), &bytes.Buffer{}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	shieldFromInterrupt(cmd)
	return cmd, stderr
}

func (j *job) call(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kubectlTimeout)
	defer cancel()
	cmd, stderr := j.kubectl(ctx, args...)
	cmd.Stdin = bytes.NewReader(stdin)
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("kubectl %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return out, nil
}

func (j *job) start(ctx context.Context) error {
	manifests, err := j.manifests(true)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath("kubectl"); err != nil {
		return errors.New("a fleet on Kubernetes needs kubectl on PATH; --local runs one without")
	}
	j.created = true // even a failed call may have made some of them
	_, err = j.call(ctx, manifests, "create", "--filename=-")
	return err
}

// pod is what follow needs to know of one.
type pod struct {
	Metadata struct{ Name string }
	Status   struct {
		Phase             string
		Conditions        []struct{ Status, Message string }
		ContainerStatuses []struct {
			State struct {
				Waiting struct{ Reason, Message string }
			}
		}
	}
}

func (p *pod) whyPending() string {
	for _, container := range p.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting.Reason != "" {
			return strings.TrimSpace(waiting.Reason + " " + waiting.Message)
		}
	}
	for _, condition := range p.Status.Conditions {
		if condition.Status == "False" && condition.Message != "" {
			return condition.Message
		}
	}
	return "it is still pending"
}

func (j *job) findPod(ctx context.Context, index int) (*pod, error) {
	out, err := j.call(ctx, nil, "get", "pods", "--output=json",
		fmt.Sprintf("--selector=%s=%s,batch.kubernetes.io/job-completion-index=%d", runLabel, j.name, index))
	if err != nil {
		return nil, err
	}
	var list struct{ Items []pod }
	if err := json.Unmarshal(out, &list); err != nil || len(list.Items) == 0 {
		return nil, cmp.Or(err, errors.New("it has no pod; the Job's events say why"))
	}
	return &list.Items[0], nil
}

// follow reads a pod's log, and reads it again if the stream breaks while the pod runs on.
func (j *job) follow(ctx context.Context, index int, read func(io.Reader) bool) error {
	deadline := time.Now().Add(j.orders.StartTimeout)
	for {
		p, err := j.findPod(ctx, index)
		switch {
		case err != nil:
		case p.Status.Phase == "Pending":
			err = fmt.Errorf("its pod did not start within %s: %s", j.orders.StartTimeout, p.whyPending())
		default:
			var enough bool
			if enough, err = j.readLog(ctx, p, read); enough || p.Status.Phase != "Running" {
				return err
			}
			if err == nil {
				deadline = time.Now().Add(silenceLimit)
			}
		}
		if err != nil && time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return cmp.Or(err, ctx.Err())
		case <-time.After(time.Second):
		}
	}
}

func (j *job) readLog(ctx context.Context, p *pod, read func(io.Reader) bool) (enough bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, stderr := j.kubectl(ctx, "logs", "--follow", "--container="+containerName, p.Metadata.Name)
	log, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return false, err
	}
	if enough = read(log); enough {
		cancel()
	}
	if err := cmd.Wait(); err != nil && !enough {
		return false, fmt.Errorf("kubectl logs: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return enough, nil
}

// interrupt deletes the Job. Its pods get SIGTERM, and hand in what they have within their grace period.
func (j *job) interrupt() { _ = j.remove() }

func (j *job) remove() *results.Leftover {
	j.deleting.Do(func() {
		if !j.created {
			return
		}
		_, err := j.call(context.Background(), nil, "delete", "job/"+j.name, "service/"+j.name, "secret/"+j.name, "--ignore-not-found", "--wait=false")
		if err != nil {
			j.leftOver = &results.Leftover{Name: j.name, Cause: "a Job, its Service and its Secret: " + err.Error()}
		}
	})
	return j.leftOver
}
