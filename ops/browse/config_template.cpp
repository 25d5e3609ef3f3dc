#include "ops/browse/config_template.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>
#include <set>

#include "ops/bind/enums.h"
#include "ops/catalog/catalog.h"
#include "ops/catalog/names.h"
#include "ops/torch_names/wrapper.h"
#include "ops/workloads.h"
#include "spec/case/python_name.h"
#include "text/error.h"

namespace opbench::ops {
namespace {

constexpr std::array sizes_of_n = {8, 16};

struct Signatures {
  Signature build, input;
};

/// Every size is the axis N, which fits most operators once the number of dimensions is right.
struct Guess {
  std::size_t rank = 2;
  std::size_t index_rank = 2;
  bool integer_input = false;  ///< As an embedding's is.
  bool class_targets = false;
};

Json tensor_guess(const std::string& name, const Guess& guess) {
  static const std::set<std::string> vectors = {"offsets", "running_mean", "running_var", "vec", "bias"};
  const bool indexes = name.starts_with("ind") || name == "offsets" ||
                       (name == "target" && guess.class_targets) ||
                       (guess.integer_input && (name == "input" || name == "self" || name == "other"));
  const bool selects = name == "mask" || name == "condition";
  const auto rank = vectors.contains(name) ? 1 : indexes ? guess.index_rank : guess.rank;
  return {{"type", "tensor"},
          {"dtype", indexes   ? "int64"
                    : selects ? "bool"
                              : "float32"},
          {"shape", Json(rank, "$N")}};
}

/// Python's signatures have no types, so the name must tell.
Type guessed_type(const Parameter& parameter, bool is_build) {
  const auto& name = parameter.name;
  if (parameter.type.kind != Kind::any) return parameter.type;
  if (name == "threshold" || name == "value") return {.kind = Kind::real};
  return {.kind = is_build || name.ends_with("size") || name == "n_fft" ? Kind::integer : Kind::tensor};
}

Json item_guess(Kind kind, const std::string& name, const Guess& guess) {
  switch (kind) {
    case Kind::tensor:
      return tensor_guess(name, guess);
    case Kind::integer:
      if (name.starts_with("dim") || name.find("pad") != std::string::npos || name.starts_with("start"))
        return 0;
      if (name.starts_with("stride") || name.starts_with("dilation") || name == "groups") return 1;
      return name == "kernel_size" || name.ends_with("factor") || name.find("head") != std::string::npos
                 ? Json(2)
                 : Json("$N");
    case Kind::scalar:
    case Kind::real:
    case Kind::complex:
      return 0.5;
    case Kind::boolean:
      return false;
    case Kind::string:
      return name == "reduce" ? "mean" : name == "equation" ? "ij,jk" : "";
    case Kind::device:
      return "cpu";
    case Kind::dtype:
      return "float32";
    case Kind::layout:
      return "strided";
    case Kind::memory_format:
      return "contiguous_format";
    default:
      return nullptr;
  }
}

Json required_guess(const Parameter& parameter, bool is_build, const Guess& guess) {
  const auto type = guessed_type(parameter, is_build);
  if (type.optional && type.kind != Kind::tensor && !type.list) return nullptr;
  auto item = item_guess(type.kind, parameter.name, guess);
  if (!type.list || type.length > 0) return item;
  if (parameter.name != "dims") return Json(parameter.name == "normalized_shape" ? 1 : 2, item);
  return {1, 0};
}

/// Nothing for a default that is not worth showing.
std::optional<Json> shown_default(const Parameter& parameter) {
  const auto& value = *parameter.default_value;
  if (parameter.name.starts_with('_') || is_enum(parameter.type.kind)) return std::nullopt;
  // It or "size" must be given, though both have defaults.
  if (parameter.name == "scale_factor") return Json(2);
  if (parameter.name == "return_complex") return Json(true);
  if (const auto* flag = as<bool>(value)) return Json(*flag);
  if (const auto* integer = as<std::int64_t>(value)) return Json(*integer);
  if (const auto* real = as<double>(value)) return Json(*real);
  if (const auto* word = as<std::string>(value)) return Json(*word);
  return std::nullopt;
}

/// Leading tensors go by position and the rest by name, which says what each is.
Json entry_guess(const Signature& signature, bool is_build, const Guess& guess) {
  Json args = Json::array(), kwargs = Json::object();
  bool positional = true;
  for (const auto& parameter : signature.parameters) {
    positional &= !parameter.default_value && !parameter.keyword_only &&
                  guessed_type(parameter, is_build).kind == Kind::tensor;
    if (positional) {
      args.push_back(required_guess(parameter, is_build, guess));
    } else if (!parameter.default_value) {
      kwargs[parameter.name] = required_guess(parameter, is_build, guess);
    } else if (auto shown = shown_default(parameter)) {
      kwargs[parameter.name] = std::move(*shown);
    }
  }
  Json entry = Json::object();
  if (!args.empty()) entry["args"] = std::move(args);
  if (!kwargs.empty()) entry["kwargs"] = std::move(kwargs);
  return entry;
}

Json config_of(const std::string& op_name, const Json& body) {
  Json config;
  config[op_name]["config"].push_back(body);
  return config;
}

Json body_guess(const Signatures& form, const Guess& guess) {
  Json body;
  body["axes"]["N"] = sizes_of_n;
  if (!form.build.parameters.empty()) body["build"].push_back(entry_guess(form.build, true, guess));
  body["input"].push_back(entry_guess(form.input, false, guess));
  if (body.dump().find("$N") == std::string::npos) body.erase("axes");
  return body;
}

/// The most usual first: no out=, then few required arguments, then tensors in place of numbers.
std::vector<Signatures> dispatcher_forms(const DispatcherName& name) {
  std::vector<Signatures> forms;
  for (const auto& overload : overloads_of(name.name)) {
    if (!name.overload || *name.overload == overload.handle.operator_name().overload_name)
      forms.push_back({{}, overload.signature});
  }
  const auto oddness = [](const Signatures& form) {
    int required = 0, not_tensors = 0;
    for (const auto& parameter : form.input.parameters) {
      if (parameter.default_value) continue;
      ++required;
      not_tensors += parameter.type.kind == Kind::tensor ? 0 : 1;
    }
    return std::tuple(form.input.has_out(), required, not_tensors);
  };
  std::stable_sort(forms.begin(), forms.end(),
                   [&](const Signatures& a, const Signatures& b) { return oddness(a) < oddness(b); });
  return forms;
}

std::vector<Signatures> forms_of(const std::string& op_name) {
  if (const auto* wrapper = python::find_wrapper(op_name)) {
    return {{python_signature(wrapper->build_parameters()), python_signature(wrapper->input)}};
  }
  if (const auto* registered = find_registered(op_name)) return {{registered->build, registered->input}};
  const auto name = find_dispatcher_name(op_name);
  auto forms = name ? dispatcher_forms(*name) : std::vector<Signatures>();
  if (forms.empty()) throw InputError(unknown_operator(op_name));
  return forms;
}

std::vector<Guess> guesses_for(const std::string& op_name) {
  const auto mentions = [&](const char* word) { return op_name.find(word) != std::string::npos; };
  // Most convolutions, pools and norms also take one dimension fewer, but are seldom used that way.
  const std::size_t likely = mentions("1d")                              ? 3
                             : mentions("2d") || mentions("dot_product") ? 4
                             : mentions("3d")                            ? 5
                                                                         : 2;
  std::vector<Guess> guesses;
  for (const bool integer_input : {false, true}) {
    for (const std::size_t rank : std::vector<std::size_t>{likely, 3, 4, 1}) {
      guesses.push_back({rank, rank, integer_input, false});
      guesses.push_back({rank, 1, integer_input, true});
    }
  }
  if (mentions("cross_entropy") || mentions("CrossEntropy")) std::swap(guesses[0], guesses[1]);
  return guesses;
}

/// The worker expands no config, so the one axis of a guess is filled in here.
Json at_first_size(Json value) {
  if (value == "$N") return sizes_of_n[0];
  if (!value.is_structured()) return value;
  for (Json& item : value) item = at_first_size(std::move(item));
  return value;
}

/// Empty if the first case of this item of a "config" list runs.
std::string problem_with(const std::string& op_name, const Json& body) {
  spec::Case first{.op_name = op_name};
  for (const char* part : {"build", "input"}) {
    if (body.contains(part)) first.config[part] = at_first_size(body[part][0]);
  }
  try {
    const auto workload = make_workload(first, {});
    const c10::AutoGradMode mode(workload.grad_mode);
    auto stack = workload.arguments;
    workload.call(stack);
    return "";
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

protocol::ConfigTemplate config_template(const std::string& op_name) {
  if (spec::python_name(op_name))
    throw InputError(
        "Python code has no schema to make a template from. docs/python.md has configs to copy.");
  if (const auto* registered = find_registered(op_name);
      registered != nullptr && !registered->op.example.empty()) {
    return {config_of(op_name, Json::parse(registered->op.example))};
  }
  std::optional<protocol::ConfigTemplate> first;
  for (const auto& form : forms_of(op_name)) {
    for (const auto& guess : guesses_for(op_name)) {
      const Json body = body_guess(form, guess);
      protocol::ConfigTemplate tried{config_of(op_name, body), problem_with(op_name, body)};
      if (tried.problem.empty()) return tried;
      if (!first) first = std::move(tried);
    }
  }
  return first.value();
}

}  // namespace opbench::ops
