#include "numerics/dumps/diff_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace opbench::numerics {
namespace {

report::Cell cell(const std::optional<double>& value) {
  return value ? report::Cell(*value) : report::Cell();
}
report::Cell cell(const std::string& text) { return text.empty() ? report::Cell() : report::Cell(text); }

std::vector<report::Cell> error_cells(const Errors& e) {
  const auto measured = [&](double value) { return e.finite > 0 ? report::Cell(value) : report::Cell(); };
  return {cell(e.cosine),      cell(e.relative),      measured(e.rmse),   cell(e.mean_relative),
          measured(e.max_abs), cell(e.reference.max), cell(e.actual.max), cell(e.reference.mean),
          cell(e.actual.mean), e.reference.nan,       e.actual.nan,       e.reference.inf,
          e.actual.inf};
}

}  // namespace

report::Table diff_table(const Diff& diff) {
  using report::Role;
  constexpr auto plain = report::Unit::plain;
  report::Table table{
      .columns = {{"name", "tensor"},
                  {"status", "status", plain, Role::verdict},
                  {"first_divergent"},
                  {"type_a"},
                  {"type_b"},
                  {"cosine", "cosine"},
                  {"relative_error", "rel norm", report::Unit::relative_error},
                  {"rmse", "RMSE", plain, Role::extra},
                  {"mean_relative_error", "mean rel", report::Unit::relative_error, Role::detail},
                  {"max_abs_error", "max diff"},
                  {"max_a", "max A", plain, Role::detail},
                  {"max_b", "max B", plain, Role::detail},
                  {"mean_a", "mean A", plain, Role::detail},
                  {"mean_b", "mean B", plain, Role::detail},
                  {"nan_a"},
                  {"nan_b"},
                  {"inf_a"},
                  {"inf_b"},
                  {"reason", "reason", plain, Role::remark}}};
  const TensorDiff* first = first_divergent(diff);
  for (const TensorDiff& tensor : diff.tensors) {
    std::vector<report::Cell> row{tensor.name, std::string(to_string(tensor.status)), &tensor == first,
                                  cell(tensor.type_a), cell(tensor.type_b)};
    if (tensor.errors) std::ranges::copy(error_cells(*tensor.errors), std::back_inserter(row));
    row.resize(table.columns.size());
    row.back() = cell(tensor.reason);
    table.rows.push_back(std::move(row));
  }
  return table;
}

const TensorDiff* first_divergent(const Diff& diff) {
  const TensorDiff* missing = nullptr;
  for (const TensorDiff& tensor : diff.tensors) {
    if (tensor.status == DiffStatus::mismatch || tensor.status == DiffStatus::shape) return &tensor;
    if (tensor.status == DiffStatus::missing && missing == nullptr) missing = &tensor;
  }
  return missing;
}

std::string conclusion(const Diff& diff) {
  const auto agreeing = std::ranges::count(diff.tensors, DiffStatus::ok, &TensorDiff::status);
  std::string count = fmt::format("{} of {} tensors agree.", agreeing, diff.tensors.size());
  const TensorDiff* first = first_divergent(diff);
  if (first == nullptr) return count;
  return fmt::format("{} The first that diverges{} is {}: {}", count,
                     diff.order_is_recorded ? "" : " (by its place in A, which records no order)",
                     first->name, first->reason);
}

}  // namespace opbench::numerics
