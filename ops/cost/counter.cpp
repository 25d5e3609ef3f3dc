#include "ops/cost/counter.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>

#include "ops/cost/formulas.h"
#include "ops/cost/traffic.h"

namespace opbench::cost {
namespace {

enum class Treatment {
  unknown,
  counted,     ///< It has a formula, which covers whatever it calls.
  composite,   ///< It is a view, or only calls other operators.
  allocating,  ///< It gives memory and fills none.
};

struct KnownOperator {
  Treatment treatment = Treatment::unknown;
  Formula formula = nullptr;
  const c10::FunctionSchema* schema = nullptr;
};

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

c10::OperatorName parsed(const std::string& name) {
  const auto dot = name.find('.');
  return {name.substr(0, dot), dot == std::string::npos ? "" : name.substr(dot + 1)};
}

KnownOperator classify(const c10::OperatorName& full_name) {
  constexpr std::string_view space = "aten::";
  const auto handle = c10::Dispatcher::singleton().findSchema(full_name);
  if (!handle || !full_name.name.starts_with(space)) return {};
  const auto name = std::string_view(full_name.name).substr(space.size());
  const c10::FunctionSchema& schema = handle->schema();
  if (const Formula formula = find_formula(name, handle->hasTag(at::Tag::pointwise))) {
    return {Treatment::counted, formula, &schema};
  }
  if (name.starts_with("empty") || name.starts_with("new_empty"))
    return {Treatment::allocating, nullptr, &schema};
  const auto is_alias = [](const c10::Argument& value) { return value.alias_info() && !is_written(value); };
  const bool is_view = std::ranges::any_of(schema.returns(), is_alias) || name == "_unsafe_view" ||
                       name == "resize_" || handle->hasTag(at::Tag::inplace_view);
  const bool composite = handle->hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
  return {is_view || composite ? Treatment::composite : Treatment::unknown, nullptr, &schema};
}

/// What a call's start leaves for its end.
struct Started : at::ObserverContext {
  KnownOperator op;
  std::vector<c10::IValue> arguments;
};

/// A boxed call shows its caller's whole stack.
std::vector<c10::IValue> last(std::span<const c10::IValue> stack, std::size_t count) {
  const auto own = stack.last(std::min(count, stack.size()));
  return std::vector<c10::IValue>(own.begin(), own.end());
}

/// Autocast narrows a product's operands inside the call that is seen here, so only its result tells.
Arithmetic as_autocast_left_it(Arithmetic work, const Call& call) {
  const auto is_16_bits = [](c10::ScalarType dtype) {
    return dtype == c10::kHalf || dtype == c10::kBFloat16;
  };
  if (!work.matrix_dtype || call.returns.empty() || !call.returns[0].isTensor()) return work;
  const at::Tensor& result = call.returns[0].toTensor();
  if (result.defined() && is_16_bits(result.scalar_type()) &&
      (work.matrix_dtype == c10::kFloat || is_16_bits(*work.matrix_dtype)))
    work.matrix_dtype = result.scalar_type();
  return work;
}

/// Whether this thread is within a call that is accounted for whole.
thread_local bool within_call = false;

}  // namespace

class Counter::CallWatcher {
 public:
  CallWatcher() {
    current = this;
    callback_ = at::addThreadLocalCallback(at::RecordFunctionCallback(on_start, on_end)
                                               .needsInputs(true)
                                               .needsOutputs(true)
                                               .scopes({at::RecordScope::FUNCTION}));
  }
  CallWatcher(const CallWatcher&) = delete;
  CallWatcher& operator=(const CallWatcher&) = delete;
  ~CallWatcher() {
    at::removeCallback(callback_);
    const std::lock_guard lock(mutex);
    current = nullptr;
  }

  std::optional<Cost> total(const std::vector<at::Tensor>* operands,
                            const std::vector<at::Tensor>& results) const {
    if (!complete_ || (operands != nullptr && !traffic_.read_only_from(*operands))) return std::nullopt;
    const auto written = traffic_.bytes_written(results);
    if (!written) return std::nullopt;
    const Arithmetic& work = matrix_.matrix_dtype ? matrix_ : rest_;
    const auto unmasked = work.masked_flops ? std::optional(work.flops - *work.masked_flops) : std::nullopt;
    std::size_t used = 0;
    while (operands != nullptr && used < operands->size() && traffic_.uses((*operands)[used])) ++used;
    return Cost{
        work.flops, unmasked, work.matrix_dtype, traffic_.bytes_read(), *written, traffic_.bytes_in_place(),
        used};
  }

 private:
  static std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& function) {
    if (within_call) return nullptr;
    const std::lock_guard lock(mutex);
    // A range that a library opens by itself has no operator's name.
    const auto name = function.operator_name();
    if (current == nullptr || !current->complete_ || !name) return nullptr;
    static std::unordered_map<c10::OperatorName, KnownOperator> known;
    const auto [entry, is_new] = known.try_emplace(*name);
    if (is_new) entry->second = classify(*name);

    auto started = std::make_unique<Started>();
    started->op = entry->second;
    if (started->op.schema != nullptr) {
      started->arguments =
          last({function.inputs().data(), function.inputs().size()}, started->op.schema->arguments().size());
    }
    within_call = started->op.treatment != Treatment::composite;
    return started;
  }

  static void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
    if (context == nullptr) return;
    const auto& started = *static_cast<Started*>(context);
    const std::lock_guard lock(mutex);
    // A formula's own calls are no part of the pass.
    within_call = true;
    try {
      if (current != nullptr) current->complete_ &= current->add(started, function.outputs());
    } catch (const std::exception&) {
      current->complete_ = false;  // An overload that the formula does not fit.
    }
    within_call = false;
  }

  /// False if the call cannot be accounted for.
  bool add(const Started& started, const std::vector<c10::IValue>& stack) {
    const auto& [treatment, formula, schema] = started.op;
    // A call that threw has no returns.
    if (treatment == Treatment::unknown || stack.size() < schema->returns().size()) return false;
    const auto returns = last(stack, schema->returns().size());
    const Call call{*schema, started.arguments, returns};
    if (!is_dense_on_one_device(call)) return false;
    if (treatment == Treatment::counted && !returns_nothing(call)) {
      if (const Arithmetic work = formula(call); !work.idle)
        return add_counted(call, as_autocast_left_it(work, call));
    }

    bool seen = true;
    for (const c10::IValue& value : call.arguments) {
      for_each_tensor(value, [&](const at::Tensor& tensor) { traffic_.viewed(tensor); });
    }
    for (const c10::IValue& value : returns) {
      if (treatment == Treatment::allocating) {
        traffic_.allocated(value.toTensor());
      } else {
        for_each_tensor(value, [&](const at::Tensor& tensor) { seen &= traffic_.knows(tensor); });
      }
    }
    return seen;
  }

  bool add_counted(const Call& call, const Arithmetic& work) {
    Arithmetic& sum = work.matrix_dtype ? matrix_ : rest_;
    sum.flops += work.flops;
    if (work.masked_flops) sum.masked_flops = sum.masked_flops.value_or(0) + *work.masked_flops;
    const bool mixed = sum.matrix_dtype && sum.matrix_dtype != work.matrix_dtype;
    sum.matrix_dtype = mixed ? c10::ScalarType::Undefined : work.matrix_dtype;

    bool seen = true;
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      const c10::Argument& argument = call.schema.arguments()[i];
      std::optional<double> bytes;
      for (const auto& [name, part] : work.partial_reads) {
        if (name == argument.name()) bytes = part;
      }
      for_each_tensor(call.arguments[i], [&](const at::Tensor& tensor) {
        if (!argument.is_out()) seen &= traffic_.read(tensor, bytes);
        if (is_written(argument)) traffic_.written(tensor, bytes > 0 ? bytes : std::nullopt);
      });
    }
    for (std::size_t i = 0; i < call.returns.size(); ++i) {
      if (is_written(call.schema.returns()[i])) continue;
      for_each_tensor(call.returns[i], [&](const at::Tensor& tensor) {
        traffic_.allocated(tensor);
        traffic_.written(tensor);
      });
    }
    return seen;
  }

  /// With an empty batch, a call need not read even its weights.
  static bool returns_nothing(const Call& call) {
    const auto is_empty = [](const c10::IValue& value) {
      return value.isTensor() && (!value.toTensor().defined() || value.toTensor().numel() == 0);
    };
    return !call.returns.empty() && std::ranges::all_of(call.returns, is_empty);
  }

  /// The formulas fit neither sparse tensors, nor meta tensors, nor a copy over a bus.
  static bool is_dense_on_one_device(const Call& call) {
    bool fits = true;
    std::optional<c10::Device> device;
    for (const auto* values : {&call.arguments, &call.returns}) {
      for (const c10::IValue& value : *values) {
        for_each_tensor(value, [&](const at::Tensor& tensor) {
          fits &= tensor.layout() == at::kStrided && !tensor.is_nested() && tensor.has_storage() &&
                  !tensor.is_meta();
          if (tensor.dim() == 0) return;
          fits &= device.value_or(tensor.device()) == tensor.device();
          device = tensor.device();
        });
      }
    }
    return fits;
  }

  // Callbacks are plain functions, and autograd runs a GPU's on a thread of its own.
  static inline CallWatcher* current = nullptr;
  static inline std::mutex mutex;

  at::CallbackHandle callback_;
  bool complete_ = true;
  Arithmetic matrix_, rest_;
  Traffic traffic_;
};

bool may_have_formula(const std::string& dispatcher_name) {
  return dispatcher_name.empty() || classify(parsed(dispatcher_name)).treatment != Treatment::unknown;
}

bool is_pointwise(const std::string& dispatcher_name) {
  const auto handle = c10::Dispatcher::singleton().findSchema(parsed(dispatcher_name));
  return handle && handle->hasTag(at::Tag::pointwise);
}

Counter::Counter() : watcher_(std::make_unique<CallWatcher>()) {}
Counter::~Counter() = default;

std::optional<Cost> Counter::total(const std::vector<at::Tensor>* operands,
                                   const std::vector<at::Tensor>& results) const {
  return watcher_->total(operands, results);
}

}  // namespace opbench::cost
