package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// trait is something about a measurement that can make it unlike another of the same name.
type trait struct {
	kind traitKind
	name string
}

// traitKind orders the traits. Each is tried only on what those before it left together, so a
// broker that is known by its protocol may be at another address on each side.
type traitKind int

const (
	protocol traitKind = iota
	loadSetting
	server  // a URL without its ports
	address // a URL
	option
	configuration // a "key: value" line above a benchmark
)

// match sorts both sides' measurements into subjects. A trait that differs only between the sides
// is the change being judged. One that differs within a side marks things that must not be pooled.
func match(base, next *Samples) (subjects []*subject) {
	named := group([2][]*measurement{base.measurements, next.measurements}, func(m *measurement) string { return m.name })
	for _, sides := range named {
		for _, inPackage := range byPackage(sides) {
			subjects = append(subjects, split(inPackage, traitsOf(inPackage), nil)...)
		}
	}
	return subjects
}

// group divides both sides by a value, in the order that the values first appear.
func group(sides [2][]*measurement, valueOf func(*measurement) string) (groups [][2][]*measurement) {
	index := map[string]int{}
	for side, measurements := range sides {
		for _, m := range measurements {
			value := valueOf(m)
			if _, ok := index[value]; !ok {
				index[value], groups = len(groups), append(groups, [2][]*measurement{})
			}
			groups[index[value]][side] = append(groups[index[value]][side], m)
		}
	}
	return groups
}

// byPackage lets a side that names no package match the other side's only one.
func byPackage(sides [2][]*measurement) [][2][]*measurement {
	groups := group(sides, func(m *measurement) string { return m.pkg })
	if len(groups) == 2 && len(groups[0][newSide]) == 0 && len(groups[1][baseSide]) == 0 &&
		len(groups[0][baseSide]) > 0 && (sides[baseSide][0].pkg == "" || sides[newSide][0].pkg == "") {
		return [][2][]*measurement{sides}
	}
	return groups
}

func traitsOf(sides [2][]*measurement) []trait {
	all := map[trait]string{}
	for _, m := range slices.Concat(sides[:]...) {
		maps.Copy(all, m.traits)
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b trait) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
}

func split(sides [2][]*measurement, untried, used []trait) (subjects []*subject) {
	for i, t := range untried {
		if groups := group(sides, t.valueOf); t.separates(groups) {
			for _, part := range groups {
				subjects = append(subjects, split(part, untried[i+1:], append(slices.Clip(used), t))...)
			}
			return subjects
		}
	}
	return []*subject{newSubject(label(slices.Concat(sides[:]...), used), sides)}
}

func (t trait) valueOf(m *measurement) string {
	if t.kind == loadSetting && isEmpty(m.traits[t]) {
		return ""
	}
	return m.traits[t]
}

// separates reports whether the groups, one for each value of the trait, are different things.
func (t trait) separates(groups [][2][]*measurement) bool {
	var values [2]int
	var recurs [2]bool
	shared := 0
	for _, g := range groups {
		onBoth := len(g[baseSide]) > 0 && len(g[newSide]) > 0
		if onBoth && t.valueOf(g[baseSide][0]) != "" {
			shared++
		}
		for side := range g {
			values[side] += min(len(g[side]), 1)
			recurs[side] = recurs[side] || onBoth || len(g[side]) > 1
		}
	}
	switch t.kind {
	case configuration: // dates, commits and log lines look the same, but do not recur on the other side
		return shared > 1
	case address: // a broker that is started for each run has a new port each time
		return values[baseSide] > 1 && recurs[baseSide] || values[newSide] > 1 && recurs[newSide]
	}
	return max(values[baseSide], values[newSide]) > 1
}

// label names a subject by the traits that set it apart.
func label(all []*measurement, traits []trait) string {
	words := []string{all[0].name}
	if pkg := cmp.Or(all[0].pkg, all[len(all)-1].pkg); pkg != "" {
		words[0] = pkg + "." + words[0]
	}
	for _, t := range traits {
		if whole := (trait{address, t.name}); (t.kind == protocol || t.kind == server) && whole.isUniform(all) {
			t = whole
		}
		word := cmp.Or(all[0].traits[t], "unset")
		if t.name != "" {
			word = t.name + "=" + strings.Trim(word, `"`)
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func (t trait) isUniform(measurements []*measurement) bool {
	return !slices.ContainsFunc(measurements, func(m *measurement) bool { return m.traits[t] != measurements[0].traits[t] })
}
