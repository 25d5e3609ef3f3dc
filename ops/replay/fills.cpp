#include "ops/replay/fills.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <cmath>

#include "ops/rules/operator_rules.h"
#include "spec/case/dtype.h"

namespace opbench::replay {
namespace {

using protocol::ReplayTensor;

/// What the readers of an owner's memory need of it.
struct Need {
  spec::Fill integers;
  std::int64_t elements = 0;  ///< The length that `integers` was worked out for.
  bool positive = false, heavy_diagonal = false;
  const ReplayTensor* first_view = nullptr;
};

std::int64_t elements_of(const ReplayTensor& tensor) { return c10::multiply_integers(tensor.shape); }

bool is_open(const spec::Fill& fill) { return std::holds_alternative<spec::fill::Default>(fill); }

void add_need(Need& need, const spec::Fill& fill, std::int64_t elements) {
  auto* range = std::get_if<spec::fill::Uniform>(&need.integers);
  const auto* other = std::get_if<spec::fill::Uniform>(&fill);
  if (range != nullptr && other != nullptr) {
    range->high = std::min(range->high, other->high);
    range->low = std::min(std::max(range->low, other->low), range->high);
  } else if (is_open(need.integers)) {
    need.integers = fill;
    need.elements = elements;
  }
}

spec::Fill fill_for(const ReplayTensor& tensor, const Need& need) {
  if (std::holds_alternative<spec::fill::Values>(need.integers) && need.elements == elements_of(tensor))
    return need.integers;
  const spec::Dtype* dtype = spec::find_dtype(tensor.dtype);
  if (dtype == nullptr || dtype->kind == spec::Dtype::Kind::boolean) return {};
  if (!dtype->floating()) {
    const bool fits =
        std::holds_alternative<spec::fill::Uniform>(need.integers) || need.elements == elements_of(tensor);
    return fits && !is_open(need.integers) ? need.integers : spec::fill::Constant{std::int64_t{0}};
  }
  const ReplayTensor& seen = need.first_view != nullptr ? *need.first_view : tensor;
  if (need.positive || seen.shape.size() < 2 || elements_of(seen) == 0) return spec::fill::Uniform{0.1, 0.5};
  // As a layer's weights, these keep its output about as large as its input.
  const double bound =
      std::sqrt(3 * static_cast<double>(seen.shape[0]) / static_cast<double>(elements_of(seen)));
  return spec::fill::Uniform{-bound, bound};
}

}  // namespace

std::vector<NeededValues> choose_fills(const std::vector<ReplayTensor>& tensors,
                                       const std::vector<BoundCall>& calls) {
  std::vector<Need> needs(tensors.size());
  // From the last call back, since indices often reach their reader through copies and views.
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    for (const Feed& feed : call->feeds) {
      const ReplayTensor& tensor = tensors[feed.slot];
      Need& need = needs[tensor.owner];
      need.first_view = &tensor;
      need.positive |= ops::needs_positive_inputs(call->op);
      need.heavy_diagonal |= feed.valid.heavy_diagonal && feed.slot == tensor.owner;
      add_need(need, feed.valid.fill, elements_of(tensor));
      if (!is_open(feed.valid.fill)) continue;
      for (const protocol::Slot output : call->outputs) {
        const Need& later = needs[tensors[output].owner];
        if (&later != &need) add_need(need, later.integers, later.elements);
      }
    }
  }
  std::vector<NeededValues> fills;
  fills.reserve(tensors.size());
  for (const ReplayTensor& tensor : tensors) {
    const Need& need = needs[tensor.owner];
    fills.push_back(need.heavy_diagonal && &tensor == &tensors[tensor.owner]
                        ? NeededValues{.heavy_diagonal = true}
                        : NeededValues{fill_for(tensor, need)});
  }
  return fills;
}

}  // namespace opbench::replay
