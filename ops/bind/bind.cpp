#include "ops/bind/bind.h"

#include <c10/core/Device.h>

#include <algorithm>
#include <map>

#include "ops/bind/enums.h"
#include "text/suggest.h"

namespace opbench::ops {
namespace {

/// The costs of conversions, ordered so that the cheapest overload is the one that Python picks. Each is
/// twice the one before, so that a call may need two of a kind before the next kind is as good.
enum Cost : int {
  exact = 0,
  wrapped = 1,        ///< A number as a 0-dim tensor; a keyword-only parameter given by position.
  promoted = 2,       ///< A number as a Scalar; one integer for an int[N].
  spread = 4,         ///< An integer as a real; several arguments as one list.
  reinterpreted = 8,  ///< 2.0 or "2" as an integer; an integer as a dtype; None as a tensor.
  impossible = 1 << 20
};

bool names_device(const std::string& name) {
  try {
    return c10::Device(name).type() != c10::DeviceType::COMPILE_TIME_MAX_DEVICE_TYPES;
  } catch (const c10::Error&) {
    return false;
  }
}

Cost item_cost(Kind kind, const spec::Argument& value, const CallStyle& style) {
  const auto* integer = as<std::int64_t>(value);
  const auto* real = as<double>(value);
  const auto* text = as<std::string>(value);
  const bool flag = as<bool>(value) != nullptr;
  const bool complex = as<std::complex<double>>(value) != nullptr;
  const bool number = integer != nullptr || real != nullptr || flag || complex;
  const auto allow = [](bool allowed, Cost cost) { return allowed ? cost : impossible; };
  switch (kind) {
    case Kind::any:
      return exact;
    case Kind::tensor:
      if (number) return allow(style.numbers_as_tensors, wrapped);
      if (is_none(value)) return allow(style.none_as_tensor, reinterpreted);
      return allow(as<spec::Tensor>(value) != nullptr, exact);
    case Kind::scalar:
      return allow(number, promoted);
    case Kind::integer:
      return integer != nullptr ? exact : allow(integer_in(value).has_value(), reinterpreted);
    case Kind::real:
      return real != nullptr ? exact : allow(number && !complex, spread);
    case Kind::complex:
      return complex ? exact : allow(number, spread);
    case Kind::boolean:
      return allow(flag, exact);
    case Kind::string:
      return allow(text != nullptr, exact);
    case Kind::device:
      if (const auto* device = as<spec::Device>(value)) text = &device->name;
      return allow(text != nullptr && names_device(*text), exact);
    case Kind::other:
      return impossible;
    default:
      if (integer != nullptr) return allow(is_enum_value(kind, *integer), reinterpreted);
      return allow(text != nullptr && enum_value(kind, *text), exact);
  }
}

int cost_of(const Type& type, const spec::Argument& value, const CallStyle& style) {
  if (type.optional && is_none(value)) return exact;
  if (!type.list) return item_cost(type.kind, value, style);
  const auto* list = as<spec::List>(value);
  if (list == nullptr) {
    const bool repeats = type.length > 0 && (type.kind == Kind::integer || type.kind == Kind::real);
    return repeats ? promoted + item_cost(type.kind, value, style) : impossible;
  }
  Cost worst = exact;
  for (const auto& item : list->items) {
    if (!(type.optional_items && is_none(item))) worst = std::max(worst, item_cost(type.kind, item, style));
  }
  return worst;
}

/// Puts a call's arguments in the slots of a signature. A step that fails leaves the reason in `why_`.
class Binder {
 public:
  Binder(const Signature& signature, const CallStyle& style)
      : signature_(signature), parameters_(signature.parameters), style_(style), slots_(parameters_.size()) {}

  std::variant<Binding, Mismatch> bind(const spec::Call& call) {
    if (!place_positional(call.args) || !place_keywords(call) || !check_slots()) return Mismatch{why_};
    Binding binding{.cost = cost_};
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      binding.values.items.emplace_back(parameters_[i].name,
                                        slots_[i] ? *slots_[i] : *parameters_[i].default_value);
    }
    for (auto& extra : extras_) binding.values.items.push_back(std::move(extra));
    return binding;
  }

 private:
  bool refuse(const std::string& why, const std::string& suggestion = "") {
    why_ = why + "." + suggestion;
    return false;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(parameters_.size());
    for (const auto& parameter : parameters_) names.push_back(parameter.name);
    return names;
  }

  std::optional<std::size_t> slot_named(std::string_view name) const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (parameters_[i].name == name) return i;
    }
    return std::nullopt;
  }

  bool place_positional(const std::vector<spec::Argument>& args) {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (parameters_[i].keyword_only && !style_.positional_keywords) continue;
      order.insert(style_.method && parameters_[i].name == "self" ? order.begin() : order.end(), i);
    }
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (i >= order.size()) {
        if (!signature_.variadic) {
          return refuse("it takes at most " + std::to_string(order.size()) + " positional arguments, not " +
                        std::to_string(args.size()));
        }
        extras_.emplace_back("", args[i]);
        continue;
      }
      const auto& parameter = parameters_[order[i]];
      if (style_.spread_list && i + 1 == order.size() && parameter.type.list && !is_none(args[i]) &&
          as<spec::List>(args[i]) == nullptr && (parameter.type.length == 0 || args.size() > order.size())) {
        gathered_.value = spec::List{{args.begin() + static_cast<std::ptrdiff_t>(i), args.end()}};
        slots_[order[i]] = &gathered_;
        cost_ += spread;
        break;
      }
      slots_[order[i]] = &args[i];
      if (parameter.keyword_only) cost_ += wrapped;
    }
    return true;
  }

  bool place_keywords(const spec::Call& call) {
    static const std::map<std::string, std::string> aliases = {
        {"input", "self"}, {"self", "input"}, {"x", "self"}, {"axis", "dim"}, {"keepdims", "keepdim"}};
    for (const auto& [name, value] : call.kwargs) {
      auto slot = slot_named(name);
      if (!slot && aliases.contains(name)) slot = slot_named(aliases.at(name));
      if (slot) {
        if (slots_[*slot] != nullptr) return refuse("\"" + name + "\" is given twice");
        slots_[*slot] = &value;
      } else if (signature_.variadic) {
        extras_.emplace_back(name, value);
      } else if (name != "out" || !place_outputs(value)) {
        return refuse("it has no parameter \"" + name + "\"", text::did_you_mean(name, names()));
      }
    }
    return true;
  }

  /// Python's out=(values, indices) stands for parameters that each have a name of their own.
  bool place_outputs(const spec::Argument& out) {
    if (is_none(out)) return true;
    const auto* list = as<spec::List>(out);
    const std::size_t count = list != nullptr ? list->items.size() : 1;
    std::size_t placed = 0;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (!parameters_[i].is_out()) continue;
      if (placed == count || slots_[i] != nullptr) return false;
      slots_[i] = list != nullptr ? &list->items[placed] : &out;
      ++placed;
    }
    return placed == count;
  }

  bool check_slots() {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const auto& [name, type, default_value, keyword_only, written] = parameters_[i];
      // Python reads stride=None as the default.
      if (slots_[i] && is_none(*slots_[i]) && type.list && !type.optional && default_value)
        slots_[i] = nullptr;
      if (slots_[i] == nullptr) {
        if (!default_value) return refuse("\"" + name + "\" is missing");
        continue;
      }
      const int cost = cost_of(type, *slots_[i], style_);
      if (cost >= impossible) {
        const auto* word = as<std::string>(*slots_[i]);
        return refuse(
            "\"" + name + "\" must be " + type.text + ", not " + kind_of(*slots_[i]),
            word != nullptr && is_enum(type.kind) ? text::did_you_mean(*word, enum_names(type.kind)) : "");
      }
      cost_ += cost;
    }
    return true;
  }

  const Signature& signature_;
  const std::vector<Parameter>& parameters_;
  const CallStyle& style_;
  std::vector<const spec::Argument*> slots_;
  std::vector<std::pair<std::string, spec::Argument>> extras_;
  spec::Argument gathered_;
  int cost_ = 0;
  std::string why_;
};

}  // namespace

std::variant<Binding, Mismatch> bind_call(const Signature& signature, const spec::Call& call,
                                          const CallStyle& style) {
  return Binder(signature, style).bind(call);
}

}  // namespace opbench::ops
