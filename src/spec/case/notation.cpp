#include "spec/case/notation.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "spec/case/case.h"
#include "spec/case/field.h"

namespace opbench::spec {
namespace {

/// Writes arguments as "float32[64,256], dim=-1": either exactly, or briefly for people.
class Notation {
 public:
  enum class Style { exact, brief };
  explicit Notation(Style style) : exact_(style == Style::exact) {}

  std::string text;

  void write(const Call& call) {
    std::vector<const std::pair<std::string, Argument>*> kwargs;
    kwargs.reserve(call.kwargs.size());
    for (const auto& kwarg : call.kwargs) kwargs.push_back(&kwarg);
    if (exact_) std::ranges::sort(kwargs, [](auto* a, auto* b) { return a->first < b->first; });
    const char* separator = "";
    for (const Argument& argument : call.args) {
      text += std::exchange(separator, ", ");
      write(argument);
    }
    for (const auto* kwarg : kwargs) {
      text += std::exchange(separator, ", ");
      text += kwarg->first + "=";
      write(kwarg->second);
    }
  }

 private:
  void write(const Argument& argument) { write(argument.value); }
  template <typename... Types>
  void write(const std::variant<Types...>& value) {
    std::visit([this](const auto& held) { this->write(held); }, value);
  }
  template <typename T>
  void write(const std::vector<T>& items) {
    constexpr std::size_t brief_items = 8;
    const std::size_t count = exact_ || items.size() <= brief_items + 2 ? items.size() : brief_items;
    text += '[';
    for (std::size_t i = 0; i < count; ++i) {
      if (i > 0) text += ',';
      write(items[i]);
    }
    if (count < items.size()) text += ",... " + std::to_string(items.size()) + " in all";
    text += ']';
  }
  template <typename T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : write(std::monostate());
  }
  template <typename First, typename... Rest>
  void function(const char* name, const First& first, const Rest&... rest) {
    text += name;
    text += '(';
    write(first);
    ((text += ',', write(rest)), ...);
    text += ')';
  }

  void write(std::monostate /*none*/) { text += "none"; }
  void write(bool value) { text += value ? "true" : "false"; }
  void write(std::int64_t value) { text += std::to_string(value); }
  void write(double value) {
    if (std::isnan(value)) {
      text += "nan";
    } else if (!exact_) {
      text += shown(value);
    } else {
      char buffer[32];
      const std::string_view digits(
          buffer, std::to_chars(buffer, std::end(buffer), value, std::chars_format::general, 17).ptr);
      text += digits;
      if (digits.find_first_of(".ei") == std::string_view::npos) text += ".0";
    }
  }
  void write(const std::complex<double>& value) { function("complex", value.real(), value.imag()); }
  void write(const std::string& value) { text += exact_ ? to_line(value) : shown(value); }
  void write(const Device& device) { function("device", device.name); }
  void write(const RandomScalar& scalar) { function("random", scalar.low, scalar.high); }
  void write(const List& list) { write(list.items); }

  void write(const fill::Default& /*fill*/) {}
  void write(const fill::Uniform& fill) { function("uniform", fill.low, fill.high); }
  void write(const fill::Normal& fill) { function("normal", fill.mean, fill.std); }
  void write(const fill::Constant& fill) { function("constant", fill.value); }
  void write(const fill::Range& fill) { function("range", fill.start, fill.step); }
  void write(const fill::Zipf& fill) { function("zipf", fill.exponent, fill.count); }
  void write(const fill::Offsets& fill) { function("offsets", fill.end); }
  void write(const fill::Permutation& /*fill*/) { text += "permutation"; }
  void write(const fill::Mask& fill) { function("mask", fill.density); }
  void write(const fill::LogUniform& fill) { function("log_uniform", fill.low, fill.high, fill.either_sign); }
  void write(const fill::Values& fill) { function("values", fill.values); }
  void write(const fill::File& fill) { function("file", fill.path); }

  void write(const Tensor& tensor) {
    text += tensor.dtype;
    write(tensor.shape);
    const char* separator = "{";
    const auto option = [&](bool present, const char* name) {
      if (present) text.append(std::exchange(separator, ",")).append(name);
      return present;
    };
    if (option(tensor.stride.has_value(), "stride=")) write(tensor.stride);
    if (option(tensor.storage_offset != 0, "storage_offset=")) write(tensor.storage_offset);
    option(tensor.memory_format == MemoryFormat::channels_last, "channels_last");
    option(tensor.memory_format == MemoryFormat::channels_last_3d, "channels_last_3d");
    if (option(tensor.layout == Layout::sparse_coo, "sparse_coo=")) write(tensor.density);
    if (option(tensor.layout == Layout::sparse_csr, "sparse_csr=")) write(tensor.density);
    option(tensor.on_cpu, "cpu");
    if (option(tensor.requires_grad.has_value(), "requires_grad=")) write(tensor.requires_grad);
    if (option(!std::holds_alternative<fill::Default>(tensor.fill), "")) write(tensor.fill);
    if (*separator == ',') text += '}';
  }

  bool exact_;
};

/// An `aten::` operator's schema says nothing that its name and inputs do not.
bool is_only_a_schema(const Call& build) {
  if (build.args.size() != 1 || !build.kwargs.empty()) return false;
  const auto* text = std::get_if<std::string>(&build.args[0].value);
  return text != nullptr && text->find("::") != std::string::npos && text->find("->") != std::string::npos;
}

}  // namespace

std::string canonical_text(const std::string& op_name, const Call& build, const Call& input) {
  Notation notation(Notation::Style::exact);
  notation.text = op_name + "(";
  notation.write(build);
  notation.text += ")(";
  notation.write(input);
  notation.text += ')';
  return std::move(notation.text);
}

std::string describe(const Json& config) {
  Calls calls;
  try {
    calls = parse_calls(config);
  } catch (const Fault&) {
    return shown(config);  // PARAM echoes configs that opbench would refuse.
  }
  Notation notation(Notation::Style::brief);
  if ((!calls.build.args.empty() || !calls.build.kwargs.empty()) && !is_only_a_schema(calls.build)) {
    notation.text = "(";
    notation.write(calls.build);
    notation.text += calls.input.args.empty() && calls.input.kwargs.empty() ? ")" : ") ";
  }
  notation.write(calls.input);
  return std::move(notation.text);
}

}  // namespace opbench::spec
