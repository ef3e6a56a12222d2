package ops_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/sqlward/sqlward/proxy/config"
)

const (
	configs    = "../../configs/"
	longSecret = "0123456789abcdef0123456789abcdef"
)

// A deployment is one file of manifests.
type deployment struct {
	configMap core.ConfigMap
	service   core.Service
	set       apps.StatefulSet
}

// decodeManifests is as strict as the API server: an unknown, repeated or wrongly capitalised key is an error.
func decodeManifests(t *testing.T, file string) *deployment {
	t.Helper()
	var d deployment
	for document := range strings.SplitSeq(readFile(t, configs+"kubernetes/"+file), "\n---\n") {
		text, err := yaml.YAMLToJSONStrict([]byte(document))
		check(t, err)
		var kind meta.TypeMeta
		check(t, yaml.Unmarshal(text, &kind))
		into := map[string]meta.Object{"v1 ConfigMap": &d.configMap, "v1 Service": &d.service, "apps/v1 StatefulSet": &d.set}[kind.APIVersion+" "+kind.Kind]
		if faults, err := strictjson.UnmarshalStrict(text, into); err != nil || faults != nil {
			t.Fatalf("%s, %s: %v %v", file, kind.Kind, err, faults)
		}
	}
	return &d
}

func (d *deployment) containers() []core.Container {
	return slices.Concat(d.set.Spec.Template.Spec.InitContainers, d.set.Spec.Template.Spec.Containers)
}

func (d *deployment) container(t *testing.T, name string) core.Container {
	t.Helper()
	at := slices.IndexFunc(d.containers(), func(c core.Container) bool { return c.Name == name })
	if at < 0 {
		t.Fatalf("no container is named %s", name)
	}
	return d.containers()[at]
}

// load reads the config as the proxy's container would, and checks that it mounts each file that the config names.
func (d *deployment) load(t *testing.T) *config.Config {
	t.Helper()
	file := config.File{Name: "/etc/sqlward/sqlward.yaml", Data: []byte(d.configMap.Data["sqlward.yaml"]), Pinned: map[string][]byte{}}
	for _, included := range file.Includes() {
		file.Pinned[included] = []byte("postgres://app@database/" + longSecret)
	}
	cfg, err := config.Combine(file)
	check(t, err)
	for _, needed := range append(file.Includes(), file.Name, cfg.TLS.Cert, cfg.TLS.Key) {
		if !slices.ContainsFunc(d.container(t, "proxy").VolumeMounts, func(m core.VolumeMount) bool { return m.MountPath == path.Dir(needed) }) {
			t.Errorf("the proxy does not mount %s", needed)
		}
	}
	return cfg
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func (d *deployment) volumes() (names []string) {
	for _, volume := range d.set.Spec.Template.Spec.Volumes {
		names = append(names, volume.Name)
	}
	for _, claim := range d.set.Spec.VolumeClaimTemplates {
		names = append(names, claim.Name)
	}
	return names
}

func TestKubernetesManifestsHoldTogether(t *testing.T) {
	for _, file := range []string{"sidecar.yaml", "fleet.yaml"} {
		d := decodeManifests(t, file)
		cfg, pod, volumes := d.load(t), d.set.Spec.Template, d.volumes()
		ports := map[string]string{}
		for _, c := range d.containers() {
			for _, mount := range c.VolumeMounts {
				if !slices.Contains(volumes, mount.Name) || mount.SubPath != "" {
					t.Errorf("%s: %s is not a whole volume, so it would never be updated", file, mount.Name)
				}
			}
			for _, port := range c.Ports {
				ports[port.Name] = strconv.Itoa(int(port.ContainerPort))
			}
		}
		for _, port := range d.service.Spec.Ports {
			if ports[port.TargetPort.StrVal] == "" {
				t.Errorf("%s: no container has the port %s", file, port.TargetPort.StrVal)
			}
		}
		ready := d.container(t, "proxy").ReadinessProbe.HTTPGet
		if ports["postgres"] != portOf(cfg.Connections[0].Listen) || ports[ready.Port.StrVal] != portOf(cfg.Admin.Listen) || ready.Scheme != core.URISchemeHTTPS {
			t.Errorf("%s: the ports %v are not the config's", file, ports)
		}
		if d.service.Spec.Selector["app"] != pod.Labels["app"] || d.set.Spec.Selector.MatchLabels["app"] != pod.Labels["app"] {
			t.Errorf("%s: a selector misses the pod", file)
		}
	}
}

func TestOnlyTheSidecarsProxyCanReachItsDatabase(t *testing.T) {
	d := decodeManifests(t, "sidecar.yaml")
	if database := d.container(t, "database"); !slices.Contains(database.Args, "listen_addresses=") || database.Ports != nil {
		t.Error("the database listens on TCP")
	}
	has(t, string(d.load(t).Connections[0].Upstream), "host=/run/postgresql")
	front := d.container(t, "mcp")
	if len(front.VolumeMounts) != 1 || front.VolumeMounts[0].Name != "tls" || front.Env != nil || front.EnvFrom != nil {
		t.Error("the front has more than its certificate")
	}
	if shared := d.set.Spec.Template.Spec.ShareProcessNamespace; shared != nil && *shared {
		t.Error("the front can read the proxy's files through /proc")
	}
	has(t, strings.Join(front.Args, " "), "--url=https://localhost:"+portOf(d.load(t).MCP.Listen))

	// The command takes every flag, and gets as far as the files that a pod would have.
	mustRefuse(t, command(t, front.Args...), "/run/tls/ca.crt")
}

func TestTheComposeFileHoldsTogether(t *testing.T) {
	dir, err := filepath.Abs(configs + "compose")
	check(t, err)
	project, err := loader.LoadWithContext(t.Context(), types.ConfigDetails{
		WorkingDir: dir, ConfigFiles: types.ToConfigFiles([]string{filepath.Join(dir, "compose.yaml")}),
		Environment: types.Mapping{"DATABASE_PASSWORD": "password", "AGENT_SECRET": longSecret},
	})
	check(t, err)
	proxy, database := project.Services["sqlward"], project.Services["database"]
	if database.Ports != nil || len(database.Networks) != 1 || !project.Networks[database.NetworksByPriority()[0]].Internal {
		t.Error("the database can be reached without sqlward")
	}
	_, err = os.Stat(filepath.Join(proxy.Build.Context, proxy.Build.Dockerfile))
	check(t, err)

	text := regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(readFile(t, filepath.Join(proxy.Volumes[0].Source, "sqlward.yaml")), func(name string) string {
		return proxy.Environment.ToMapping()[name[2:len(name)-1]]
	})
	cfg, err := config.Parse("sqlward.yaml", []byte(text))
	check(t, err)
	for i, address := range []string{cfg.Connections[0].Listen, cfg.MCP.Listen, cfg.Admin.Listen} {
		if port := proxy.Ports[i]; strconv.Itoa(int(port.Target)) != portOf(address) || port.HostIP != "127.0.0.1" {
			t.Errorf("%s is published as %+v", address, port)
		}
	}
}
