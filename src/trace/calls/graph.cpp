#include "trace/calls/graph.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <sstream>
#include <tuple>

#include "text/strings.h"
#include "trace/calls/calls.h"

namespace opbench::trace {
namespace {

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return quoted + '"';
}

class GraphWriter {
 public:
  explicit GraphWriter(std::ostream& out) : out_(out) {}

  void add(const Call& call, std::int64_t id) {
    out_ << fmt::format("  op{} [shape=box, style=filled, label={}];\n", id, dot_string(call.name));
    std::set<std::int64_t> inputs;
    std::vector<const Tensor*> outputs = tensors_in(call.outputs);
    const bool returns_nothing = outputs.empty();
    for (const Argument& argument : call.arguments) {
      for (const Tensor* tensor : tensors_in(argument.value)) {
        inputs.insert(node_of(*tensor));
        if (argument.written && returns_nothing) outputs.push_back(tensor);
      }
    }
    for (const std::int64_t input : inputs) out_ << fmt::format("  tensor{} -> op{};\n", input, id);
    for (const Tensor* tensor : outputs) {
      const std::int64_t output = new_node(*tensor);
      out_ << fmt::format("  op{} -> tensor{};\n", id, output);
    }
    for (std::int64_t made = call.allocations.first; made < call.allocations.second; ++made)
      makers_[made] = id;
  }

 private:
  /// What tells views of one allocation apart. An empty tensor has no allocation, and only its id.
  using View = std::tuple<std::int64_t, std::int64_t, Sizes, Sizes>;
  static View view_of(const Tensor& tensor) {
    return {tensor.allocation, tensor.allocation == 0 ? tensor.id : tensor.offset, tensor.shape,
            tensor.known_stride()};
  }

  std::int64_t new_node(const Tensor& tensor) {
    out_ << fmt::format("  tensor{} [label={}];\n", ++count_,
                        dot_string(fmt::format("{}[{}]", tensor.dtype, text::join(tensor.shape, ","))));
    return views_[view_of(tensor)] = count_;
  }

  std::int64_t node_of(const Tensor& tensor) {
    if (const auto known = views_.find(view_of(tensor)); known != views_.end()) return known->second;
    const std::int64_t node = new_node(tensor);
    // The operator did not return it: it saved it for the backward pass, or made the memory that it views.
    if (const auto maker = makers_.find(tensor.allocation); maker != makers_.end()) {
      out_ << fmt::format("  op{} -> tensor{} [style=dashed];\n", maker->second, node);
    }
    return node;
  }

  std::ostream& out_;
  std::int64_t count_ = 0;
  std::map<View, std::int64_t> views_;
  std::map<std::int64_t, std::int64_t> makers_;  ///< From an allocation to an operator's id.
};

}  // namespace

std::string graph(const ExecutionTrace& trace, const Step& step) {
  const std::vector<Call> calls = top_level_calls(trace, step, {});
  std::ostringstream out;
  out << "digraph trace {\n";
  GraphWriter writer(out);
  for (const Call& call : calls) writer.add(call, trace.nodes[call.node].id);
  return out.str() + "}\n";
}

}  // namespace opbench::trace
