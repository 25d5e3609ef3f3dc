#include "spec/expand/config.h"

#include "spec/case/field.h"
#include "spec/case/python_name.h"
#include "spec/case/recorded_step.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

const Json* given(const Json& object, std::string_view key) {
  const Json* value = find_field(object, key);
  return value != nullptr && !value->is_null() ? value : nullptr;
}

Iterator read_iterator(const Json& op, std::string_view key, Iterator fallback) {
  const Json* value = given(op, key);
  if (value == nullptr) return fallback;
  const auto name = key == "build_iterator"
                        ? as_choice(*value, "iterator", {"DefaultConfigIterator", "RangeConfigIterator"})
                        : as_choice(*value, "iterator",
                                    {"DefaultConfigIterator", "RangeConfigIterator",
                                     "SplitTableBatchedEmbeddingBagsCodegenInputIterator"});
  if (name == "DefaultConfigIterator") return Iterator::plain;
  return name == "RangeConfigIterator" ? Iterator::range : Iterator::embedding_tables;
}

/// The operator decides how its data is made, so a generator's name is only checked.
void check_generator(const Json& op, std::string_view key) {
  if (const Json* value = given(op, key)) {
    as_choice(*value, "data generator",
              {"PyTorch:DefaultDataGenerator", "PyTorch::DefaultDataGenerator",
               "SplitTableBatchedEmbeddingBagsCodegenInputDataGenerator"});
  }
}

std::vector<Entry> read_entries(const Json& list, const Config& config, const std::string& side,
                                Iterator iterator) {
  std::vector<Entry> entries;
  for (const Json& entry : as_list(list))
    entries.emplace_back(entry, config.axes.names, side, iterator != Iterator::plain);
  return entries;
}

void read_config(const Json& source, Config& config, std::vector<AxisOverride>& overrides) {
  if (const Json* misplaced = find_field(source, "variants"))
    throw Fault(*misplaced, R"("variants" belongs beside the operator's "config" list, not in it.)");
  check_keys(source, {"build", "input", "axes", "where", "settings"});
  config.source = &source;
  if (const Json* axes = given(source, "axes")) config.axes = read_axes(*axes, source, overrides);
  if (const Json* where = given(source, "where")) config.where = compile_text(*where, config.axes.names);
  if (const Json* settings = given(source, "settings"))
    config.settings = compile_json(*settings, config.axes.names);
  if (const Json* build = given(source, "build"); build != nullptr && !build->empty()) {
    config.builds = read_entries(*build, config, "build", config.build_iterator);
  }
  const Json& input = require_field(source, "input");
  config.inputs = read_entries(input, config, "input", config.input_iterator);
  if (config.inputs.empty()) throw Fault(input, R"(there is nothing to run. Add an entry {"args": [...]}.)");
}

/// A variant's settings may use axes, so each config reads them for itself.
void read_variants(const Json& variants, Config& config) {
  for (const auto& [name, source] : as_object(variants)) {
    if (!is_note(name, source))
      config.variants.push_back(read_variant(name, source, config.op_name, config.axes.names));
  }
}

void read_operator(const Document& document, const std::string& name, const Json& op,
                   std::vector<AxisOverride>& overrides, std::vector<Config>& configs) {
  if (python_name(name) && name.find('|') != std::string::npos)
    throw Fault(op, shown(name) + " holds a |, which parts a case's id. Use torch.bitwise_or, or a file.");
  if (name.empty() || name.find_first_of("|\r\n") != std::string::npos)
    throw Fault(op, shown(name) + " cannot name an operator.");
  if (name == "axes" || name == "where" || name == "settings")
    throw Fault(op, shown(name) + R"( belongs in an item of an operator's "config" list.)");
  if (name == "variants") throw Fault(op, R"("variants" belongs in an operator, beside its "config" list.)");
  for (const std::string_view key : {"axes", "where", "settings", "build", "input"}) {
    if (const Json* misplaced = find_field(op, key)) {
      throw Fault(*misplaced, shown(key) + R"( belongs in an item of the "config" list: {"config": [{)" +
                                  shown(key) + ": ...}]}.");
    }
  }
  check_keys(op, {"config", "variants", "build_iterator", "input_iterator", "build_data_generator",
                  "input_data_generator"});
  check_generator(op, "build_data_generator");
  check_generator(op, "input_data_generator");
  Config blank{.document = &document, .op_name = name};
  blank.build_iterator = read_iterator(op, "build_iterator", Iterator::plain);
  blank.input_iterator = read_iterator(
      op, "input_iterator",
      name == "SplitTableBatchedEmbeddingBagsCodegen" ? Iterator::embedding_tables : Iterator::plain);
  const Json& list = require_field(op, "config");
  if (as_list(list).empty()) throw Fault(list, R"(there is nothing to run. Add an item {"input": [...]}.)");
  for (const Json& source : as_list(list)) {
    read_config(source, configs.emplace_back(blank), overrides);
    if (const Json* variants = given(op, "variants")) read_variants(*variants, configs.back());
  }
}

void set_origins(const Document& document, std::vector<Config>& configs) {
  std::vector<const Json*> inputs;
  for (const Config& config : configs) {
    for (const Entry& input : config.inputs) inputs.push_back(&input.source());
  }
  auto origins = document.locate(inputs);
  auto next = origins.begin();
  for (Config& config : configs) {
    while (config.origins.size() < config.inputs.size()) config.origins.push_back(std::move(*next++));
  }
}

}  // namespace

bool Config::select(std::uint64_t combination, Variables& variables) const {
  variables.axes.clear();
  axes.product.bind(combination, variables);
  if (!where) return true;
  const Json kept = where->fill(variables);
  if (!kept.is_boolean())
    throw Fault(*where->source, "\"where\" must come out true or false, not " + shown(kept) + ".");
  return kept.get<bool>();
}

std::vector<Config> read_configs(const Document& document, std::vector<AxisOverride>& overrides) {
  std::vector<Config> configs;
  try {
    if (!document.root.is_object())
      throw Fault(document.root, "a config is an object whose keys are operator names.");
    for (const auto& [name, op] : as_object(document.root)) {
      // Some of the dispatcher's namespaces begin with an underscore.
      if (is_note(name) && name.find("::") == std::string::npos && !(python_name(name) && op.is_object()))
        continue;
      read_operator(document, std::string(text::trim(name)), op, overrides, configs);
    }
    // It stands in one operator, and holds for the whole file.
    for (const Json& op : document.root) {
      if (const Json* note = find_field(op, recorded_step_note)) {
        for (Config& config : configs) config.recorded_step = note;
      }
    }
    if (configs.empty()) {
      throw Fault(document.root,
                  "the config names no operator. `opbench ops NAME --template` prints one to start from.");
    }
  } catch (const Fault& fault) {
    throw InputError(document.explain(fault.where, fault.what()));
  }
  set_origins(document, configs);
  return configs;
}

}  // namespace opbench::spec
