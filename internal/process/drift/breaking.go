package drift

import (
	"fmt"
	"maps"
	"slices"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// breaks returns the ways in which a call that worked before may now fail.
func breaks(kind string, was, is object) []string {
	var b breakage
	switch {
	case was == nil:
	case is == nil && kind != "resource": // resources come and go with the data behind them
		b.add("the %s was removed", kind)
	case is == nil:
	case kind == "prompt":
		b.input("arguments", promptSchema(was), promptSchema(is))
	default:
		b.input("inputSchema", child(was, "inputSchema"), child(is, "inputSchema"))
		b.removed("outputSchema", child(was, "outputSchema"), child(is, "outputSchema"), true)
	}
	return b
}

type breakage []string

func (b *breakage) add(format string, args ...any) { *b = append(*b, fmt.Sprintf(format, args...)) }

func child(o object, key string) object {
	found, _ := o[key].(object)
	return found
}

// list reads a member that may be one value or several.
func list(value any) []any {
	if several, ok := value.([]any); ok || value == nil {
		return several
	}
	return []any{value}
}

// promptSchema restates a prompt's arguments as a schema.
func promptSchema(prompt object) object {
	properties, required := object{}, []any{}
	for _, item := range list(prompt["arguments"]) {
		argument, _ := item.(object)
		if properties[fmt.Sprint(argument["name"])] = (object{}); argument["required"] == true {
			required = append(required, argument["name"])
		}
	}
	return object{"properties": properties, "required": required}
}

// lost returns the values that are in was and not in is.
func lost(was, is []any) (missing []string) {
	kept := map[string]bool{}
	for _, value := range is {
		kept[mcpspan.Encode(value)] = true
	}
	for _, value := range was {
		if text := mcpspan.Encode(value); !kept[text] {
			missing = append(missing, text)
		}
	}
	return missing
}

func (b *breakage) removed(path string, was, is object, deep bool) {
	for _, name := range slices.Sorted(maps.Keys(child(was, "properties"))) {
		if _, kept := child(is, "properties")[name]; !kept {
			b.add("%s was removed", join(path, name))
		} else if deep {
			b.removed(join(path, name), child(child(was, "properties"), name), child(child(is, "properties"), name), true)
		}
	}
	if deep && child(was, "items") != nil {
		b.removed(path+"[]", child(was, "items"), child(is, "items"), true)
	}
}

// input finds what the old schema accepted and the new one does not.
func (b *breakage) input(path string, was, is object) {
	if branches(was) != nil || branches(is) != nil {
		b.alternatives(path, was, is)
		if branches(was) == nil || branches(is) == nil {
			return
		}
	}
	b.removed(path, was, is, false)
	for _, name := range lost(list(is["required"]), list(was["required"])) {
		b.add("%s now requires %s", path, name)
	}
	accepted := list(is["type"])
	if slices.ContainsFunc(accepted, func(t any) bool { return t == "number" }) {
		accepted = append(slices.Clone(accepted), "integer")
	}
	if len(accepted) > 0 && (was["type"] == nil && was["$ref"] == nil && values(was) == nil || len(lost(list(was["type"]), accepted)) > 0) {
		b.add("%s must now be of type %s", path, mcpspan.Encode(is["type"]))
	}
	if allowed := values(is); allowed != nil && (values(was) == nil || len(lost(values(was), allowed)) > 0) {
		b.add("%s allows fewer values", path)
	}
	b.bounds(path, was, is)
	for _, group := range []string{"properties", "$defs", "definitions"} {
		for _, name := range slices.Sorted(maps.Keys(child(is, group))) {
			if before, had := child(was, group)[name].(object); had {
				b.input(join(path, name), before, child(child(is, group), name))
			}
		}
	}
	if child(is, "items") != nil {
		b.input(path+"[]", child(was, "items"), child(is, "items"))
	}
}

func values(schema object) []any {
	if only, found := schema["const"]; found {
		return []any{only}
	}
	return list(schema["enum"])
}

func branches(schema object) []any {
	return slices.Concat(list(schema["anyOf"]), list(schema["oneOf"]))
}

// alternatives asks that each old branch still fits some new one.
func (b *breakage) alternatives(path string, was, is object) {
	options := func(schema object) (all []object) {
		for _, branch := range branches(schema) {
			option, _ := branch.(object)
			all = append(all, option)
		}
		if types := list(schema["type"]); all == nil && len(types) > 1 {
			for _, one := range types {
				all = append(all, maps.Clone(schema))
				all[len(all)-1]["type"] = one
			}
		}
		if all == nil {
			return []object{schema}
		}
		return all[:min(len(all), 32)]
	}
	for _, old := range options(was) {
		if !slices.ContainsFunc(options(is), func(option object) bool {
			var trial breakage
			trial.input(path, old, option)
			return len(trial) == 0
		}) {
			b.add("%s accepts less than before", path)
			return
		}
	}
}

func (b *breakage) bounds(path string, was, is object) {
	for _, bound := range []string{"minimum", "exclusiveMinimum", "minLength", "minItems", "maximum", "exclusiveMaximum", "maxLength", "maxItems"} {
		now, limited := is[bound].(float64)
		before, wasLimited := was[bound].(float64)
		lower := slices.Contains([]string{"minimum", "exclusiveMinimum", "minLength", "minItems"}, bound)
		if limited && (!wasLimited || lower && now > before || !lower && now < before) && (now != 0 || bound != "minLength" && bound != "minItems") {
			b.add("%s has a tighter %s", path, bound)
		}
	}
}
