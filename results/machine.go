package results

import (
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

const modulePath = "github.com/tickstorm/tickstorm"

// version is set by: -ldflags "-X github.com/tickstorm/tickstorm/results.version=v1.2.3"
var version string

// Version is tickstorm's version: the one set when linking, else the module's, else "dev".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && strings.HasPrefix(module.Version, "v") {
				return module.Version
			}
		}
	}
	return "dev"
}

// ThisMachine describes the machine that is running this process, without naming it.
func ThisMachine() Machine {
	return Machine{
		OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: strings.TrimSpace(cpuid.CPU.BrandName),
		Cores: runtime.NumCPU(), Go: runtime.Version(),
	}
}
