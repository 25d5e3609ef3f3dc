#include "ops/hosted/cases.h"

#include <ATen/Context.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>

#include "protocol/warning.h"
#include "runtime/timing/snapshot.h"
#include "runtime/timing/timed_pass.h"
#include "spec/case/dtype.h"
#include "spec/case/python_name.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::hosted {
namespace {

bool has_loaded_files = false;
/// What opbench_call_native calls, while it is being traced.
const Workload* traced_workload = nullptr;

/// The `Case` of python/opbench/_host/case.py.
Json described(const spec::Case& c, const Build& how) {
  Json json = how;
  json["name"] = c.op_name;
  json["key"] = c.key;
  json["folder"] = c.op_directory();
  json["config_folder"] = c.directory;
  if (const auto name = spec::python_name(c.op_name)) {
    constexpr const char* forms[] = {"file", "module", "lambda", "problem"};
    json["form"] = forms[static_cast<int>(name->form)];
    json["source"] = name->source;
    json["attribute"] = name->attribute;
  }
  if (c.settings.compile && c.settings.compile->on && !how.reference)
    json["compile"] = c.settings.compile->mode.empty() ? "default" : c.settings.compile->mode;
  return json;
}

/// Writes arguments as JSON for Python, where {"KIND": VALUE} is what JSON lacks, and collects their tensors.
struct ArgumentWriter {
  std::vector<at::Tensor> tensors;

  Json write(const ops::NamedValues& described, const Arguments& made) {
    Json pairs = Json::array();
    for (std::size_t i = 0; i < made.values.size(); ++i) {
      spec::Argument argument = described.items[i].second;
      if (made.names[i].ends_with("dtype") && argument.type.empty()) argument.type = "dtype";
      pairs.push_back(Json::array({made.names[i], write(argument, made.values[i])}));
    }
    return pairs;
  }

  Json write(const spec::Argument& argument, const c10::IValue& value) {
    const auto marked = [](const char* kind, Json what) { return Json::object({{kind, std::move(what)}}); };
    const auto exact = [&](double real) { return marked("float", text::concat(std::hexfloat, real)); };
    if (const auto* list = ops::as<spec::List>(argument)) {
      Json items = Json::array();
      for (std::size_t i = 0; i < list->items.size(); ++i)
        items.push_back(write(list->items[i], value.toListRef()[i]));
      return argument.type == "tuple" ? marked("tuple", std::move(items)) : items;
    }
    if (value.isTensor()) {
      tensors.push_back(value.toTensor());
      return marked("tensor", tensors.size() - 1);
    }
    if (value.isString()) {
      const std::string& text = value.toStringRef();
      if (const auto* dtype = spec::find_dtype(text); dtype != nullptr && argument.type == "dtype")
        return marked("torch", std::string(dtype->name));
      const bool is_constant = argument.type == "layout" || argument.type == "memory_format" ||
                               (argument.type.empty() && text.starts_with("torch."));
      return is_constant ? marked("torch", text) : Json(text);
    }
    if (value.isDevice()) return marked("device", value.toDevice().str());
    if (value.isComplexDouble()) {
      const auto number = value.toComplexDouble();
      return marked("complex", Json::array({exact(number.real()), exact(number.imag())}));
    }
    if (value.isDouble()) return exact(value.toDouble());
    if (value.isBool()) return value.toBool();
    return value.isInt() ? Json(value.toInt()) : Json();
  }
};

/// As a built-in module's weights do, those of a Python module follow the first floating input.
std::optional<std::string> dtype_of_weights(ops::NamedValues input) {
  for (auto& item : input.items) {
    for (const spec::Tensor* tensor : ops::tensors_of(item.second)) {
      for (const char* dtype : {"float16", "bfloat16", "float32", "float64"})
        if (tensor->dtype == dtype) return dtype;
    }
  }
  return std::nullopt;
}

/// Without the Python numbers that travel as tensors, which a graph holds as constants.
std::vector<at::Tensor> graph_inputs(const Workload& workload) {
  auto tensors = timing::operands_of(workload);
  std::erase_if(tensors,
                [](const at::Tensor& each) { return each.unsafeGetTensorImpl()->is_wrapped_number(); });
  return tensors;
}

}  // namespace

/// The tensors that one call of the traced workload returns.
extern "C" PyObject* opbench_call_native() {
  return for_python([] {
    Stack stack = traced_workload->arguments;
    traced_workload->call(stack);
    return Object(tensors_in(stack));
  });
}

bool refuses_gradients(const PythonError& error) {
  const std::string_view text = error.what();
  return std::ranges::any_of(
      std::array{"that requires grad", "support automatic differentiation", "does not support backward"},
      [&](const char* phrase) { return text.find(phrase) != std::string_view::npos; });
}

void load_file(const std::string& path) try {
  bridge().call("load_file", path);
  has_loaded_files = true;
} catch (const std::exception& error) {
  throw InputError("cannot load " + path + ": " + error.what());
}

void check_name(const spec::Case& c) {
  const std::string fault = bridge().call("check_name", to_line(described(c, {}))).text();
  if (!fault.empty()) throw InputError(fault);
}

bool is_problem(const spec::Case& c) {
  const auto name = spec::python_name(c.op_name);
  return name && name->form == spec::PythonName::Form::problem;
}

Json problem_input(const spec::Case& c, std::uint64_t seed) {
  Json json = described(c, {.seed = seed});
  json["problem"] = c.config.at("build");
  return Json::parse(bridge().call("problem_input", to_line(json)).text());
}

Code bind(const spec::Case& c, const Build& how, const ops::NamedValues& build, const ops::NamedValues& input,
          const Setup& setup, Workload& workload) {
  Json json = described(c, how);
  ArgumentWriter writer;
  json["input"] = writer.write(input, setup.input);
  if (is_problem(c)) {
    json["problem"] = c.config.at("build");
  } else if (!c.config.value("build", Json()).empty()) {
    json["build"] = writer.write(build, setup.build);
  }
  if (const auto dtype = dtype_of_weights(input)) json["weights"] = *dtype;
  const Object call = bridge().call("bind", to_line(json), writer.tensors);
  workload.implementation = call.attribute("implementation").text();
  workload.writes_detected = true;
  workload.holds_arguments = true;
  Code code(call);
  code.attach(workload);
  return code;
}

std::optional<Code> compile_native(const spec::Case& c, const Build& how, Workload& workload) {
  const auto tensors = graph_inputs(workload);
  const Object tracing = bridge().call("NativeTracing", to_line(described(c, how)), tensors);
  const c10::AutoGradMode grad_mode(workload.grad_mode);
  traced_workload = &workload;
  // Each step runs the operators, from the same values and random state.
  for (const char* step : {"trace", "verify"}) {
    if (!tracing.call("needs", step).is_true()) continue;
    const timing::Snapshot restored(tensors);
    at::manual_seed(how.seed);
    tracing.call(step);
  }
  if (const Object obstacle = tracing.call("obstacle"); obstacle.is_true()) {
    workload.warnings.push_back(protocol::Warning("not compiled", obstacle.text()).text());
    return std::nullopt;
  }
  Code code(tracing.call("compiled"));
  // This one takes its arguments from the stack, so `holds_arguments` stays false.
  workload.eager_call = workload.call;
  workload.implementation = "torch.compile of " + workload.implementation;
  code.attach(workload);
  return code;
}

std::optional<Code> loaded_operator(const spec::Case& c, const Build& how, const Workload& workload) {
  if (!has_loaded_files || workload.dispatcher_name.empty() || workload.dispatcher_name.starts_with("aten::"))
    return std::nullopt;
  return Code(bridge().call("loaded_operator", to_line(described(c, how))));
}

}  // namespace opbench::hosted
