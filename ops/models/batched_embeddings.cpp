// PARAM's benchmark of FBGEMM's table-batched embeddings, on ATen's operators.

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/zeros.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include <map>

#include "ops/models/models.h"
#include "protocol/warning.h"
#include "spec/case/lookup_files.h"
#include "text/strings.h"

namespace opbench::ops::models {
namespace {

enum class Pooling { sum, mean, none };
enum class Optimizer { none, sgd, adagrad, row_wise_adagrad };
/// As FBGEMM's WeightDecayMode numbers them.
enum class WeightDecay { none, l2, decoupled };

struct TableOptions {
  std::int64_t tables = 0, batch = 0;
  std::vector<std::int64_t> rows, dims, pooling_factors;
  Pooling pooling = Pooling::sum;
  bool weighted = false;
  c10::ScalarType dtype = c10::kFloat;
  Optimizer optimizer = Optimizer::none;
  double learning_rate = 0, eps = 0, weight_decay = 0;
  WeightDecay decay = WeightDecay::none;
};

template <typename Value>
Value named_option(const Arguments& arguments, const char* name,
                   const std::map<std::string, Value>& choices) {
  const auto& given = arguments[name].toStringRef();
  if (const auto found = choices.find(text::lower(given)); found != choices.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  TORCH_CHECK(false, '"', name, "\" must be one of ", text::join(names, ", "), ", not \"", given, "\".");
}

std::vector<std::int64_t> per_table(const Arguments& arguments, const char* name, std::int64_t tables) {
  auto values = arguments[name].toIntVector();
  if (values.size() == 1) values.resize(tables, values[0]);
  TORCH_CHECK(std::ssize(values) == tables, '"', name, "\" must be one number, or one for each table.");
  for (const auto value : values) TORCH_CHECK(value > 0, '"', name, "\" must be positive.");
  return values;
}

TableOptions table_options(const Setup& setup) {
  const auto& build = setup.build;
  const auto tables = build["num_tables"].toInt(), pooling = build["pooling"].toInt();
  TORCH_CHECK(tables > 0 && tables <= 100'000, "\"num_tables\" must be from 1 to 100000.");
  TORCH_CHECK(pooling >= 0 && pooling <= 2, "\"pooling\" must be 0 (sum), 1 (mean) or 2 (none).");
  TORCH_CHECK(pooling == 0 || !build["weighted"].toBool(), "\"weighted\" needs pooling 0 (sum).");
  const auto decay = build["weight_decay_mode"].toInt();
  TORCH_CHECK(decay >= 0 && decay <= 2, R"("weight_decay_mode" must be 0 (none), 1 (L2) or 2 (decoupled).)");
  return {.tables = tables,
          .batch = per_table(setup.input, "batch_size", 1)[0],
          .rows = per_table(build, "rows", tables),
          .dims = per_table(build, "dim", tables),
          .pooling_factors = per_table(setup.input, "pooling_factor", tables),
          .pooling = static_cast<Pooling>(pooling),
          .weighted = build["weighted"].toBool(),
          .dtype = named_option<c10::ScalarType>(
              build, "weights_precision",
              {{"fp32", c10::kFloat}, {"fp16", c10::kHalf}, {"bf16", c10::kBFloat16}}),
          .optimizer = named_option<Optimizer>(build, "optimizer",
                                               {{"none", Optimizer::none},
                                                {"sgd", Optimizer::sgd},
                                                {"exact_sgd", Optimizer::sgd},
                                                {"exact_adagrad", Optimizer::adagrad},
                                                {"exact_row_wise_adagrad", Optimizer::row_wise_adagrad}}),
          .learning_rate = build["lr"].toDouble(),
          .eps = build["eps"].toDouble(),
          .weight_decay = build["weight_decay"].toDouble(),
          .decay = static_cast<WeightDecay>(decay)};
}

/// FBGEMM updates a table inside its backward pass. Here a hook on the table's sparse gradient does.
void attach_optimizer(const at::Tensor& table, const TableOptions& options, Workload& workload) {
  const auto wide = c10::promoteTypes(table.scalar_type(), c10::kFloat);
  const bool by_row = options.optimizer == Optimizer::row_wise_adagrad;
  at::Tensor squares;
  if (options.optimizer != Optimizer::sgd) {
    squares = at::zeros({table.size(0), by_row ? 1 : table.size(1)}, table.options().dtype(wide));
    workload.state.push_back(squares);
  }
  // Of these optimizers, FBGEMM gives weight decay only to row-wise Adagrad, and only for the rows looked up.
  const auto decay = by_row ? options.decay : WeightDecay::none;
  table.register_hook([=, weights = table.variable_data(), rate = options.learning_rate, eps = options.eps,
                       share = options.weight_decay](const at::Tensor& gradient) {
    const auto summed = gradient.to(wide).coalesce();
    const auto rows = summed._indices().select(0, 0);
    auto step = summed._values(), updated = weights.index_select(0, rows);
    if (decay == WeightDecay::l2) step = step.add(updated, share);
    if (decay == WeightDecay::decoupled) updated.mul_(1 - rate * share);
    if (squares.defined()) {
      squares.index_add_(0, rows, by_row ? step.square().mean(1, true) : step.square());
      step = step.div(squares.index_select(0, rows).sqrt_().add_(eps));
    }
    weights.index_copy_(0, rows, updated.sub_(step, rate));
  });
}

/// What one table is asked for. With no `weights` of its own, a weighted table draws some.
struct Lookups {
  at::Tensor indices, offsets, weights;
};

Lookups random_lookups(const Setup& setup, const TableOptions& options, std::int64_t table) {
  const auto bag = options.pooling_factors[table];
  const auto last_row = static_cast<double>(options.rows[table] - 1);
  const auto indices = setup.uniform({options.batch, bag}, c10::kLong, 0, last_row).flatten();
  return {indices, at::arange(0, indices.numel(), bag, indices.options())};
}

/// The vector in the torch.save file that an input argument names, if it names one.
at::Tensor saved_vector(const Setup& setup, const char* argument) {
  if (setup.input[argument].isNone()) return {};
  const auto path = spec::lookup_file_path(setup.directory, setup.input[argument].toStringRef());
  TORCH_CHECK(std::filesystem::is_regular_file(path), '"', argument, "\": there is no file ", path.string(),
              ".");
  c10::IValue saved;
  try {
    caffe2::serialize::PyTorchStreamReader file(path.string());
    saved = torch::jit::readArchiveAndTensors("data", "", "", {}, {}, c10::kCPU, file);
  } catch (const std::exception&) {
    saved = c10::IValue();  // libtorch's own words are about zip archives and pickles.
  }
  TORCH_CHECK(saved.isTensor() && saved.toTensor().dim() == 1, path.string(),
              " does not hold one tensor of one dimension. Write one with torch.save.");
  return saved.toTensor().detach().contiguous();
}

/// Splits FBGEMM's form, in which the bags of all tables stand in one list, table after table. Empty if the
/// input names no files.
std::vector<Lookups> saved_lookups(const Setup& setup, const TableOptions& options) {
  const auto indices = saved_vector(setup, "indices_tensor"), offsets = saved_vector(setup, "offsets_tensor");
  const auto weights = saved_vector(setup, "weights_tensor");
  if (!indices.defined() && !offsets.defined() && !weights.defined()) return {};
  TORCH_CHECK(indices.defined() && offsets.defined(), R"(give both "indices_tensor" and "offsets_tensor".)");
  TORCH_CHECK(!indices.is_floating_point() && !offsets.is_floating_point(),
              "indices and offsets must be integers.");
  const auto batch = (offsets.numel() - 1) / options.tables;
  TORCH_CHECK(batch > 0 && offsets.numel() == options.tables * batch + 1, "there are ", offsets.numel(),
              " offsets. There must be as many for each of the ", options.tables,
              " tables, and then one more.");
  TORCH_CHECK(offsets[0].item<std::int64_t>() == 0 && offsets[-1].item<std::int64_t>() == indices.numel() &&
                  offsets.diff().ge(0).all().item<bool>(),
              "the offsets must rise from 0 to the number of indices, which is ", indices.numel(), ".");
  TORCH_CHECK(!weights.defined() || weights.numel() == indices.numel(),
              "there must be one weight for each index.");

  std::vector<Lookups> lookups;
  for (std::int64_t table = 0; table < options.tables; ++table) {
    const auto first = offsets[table * batch].item<std::int64_t>();
    const auto end = offsets[(table + 1) * batch].item<std::int64_t>();
    const auto own = indices.slice(0, first, end).to(c10::kLong, false, /*copy=*/true);
    TORCH_CHECK(own.ge(0).all().item<bool>() && own.lt(options.rows[table]).all().item<bool>(),
                "an index of table ", table, " lies outside its ", options.rows[table], " rows.");
    lookups.push_back(
        {own, offsets.narrow(0, table * batch, batch).to(c10::kLong).sub(first),
         weights.defined() ? weights.slice(0, first, end).to(options.dtype, false, true) : weights});
  }
  return lookups;
}

/// They are three arguments of the call.
void add_lookups(const Setup& setup, const TableOptions& options, Lookups lookups, Stack& arguments) {
  arguments.emplace_back(lookups.indices.to(setup.device));
  arguments.emplace_back(lookups.offsets.to(setup.device));
  if (!options.weighted) return void(arguments.emplace_back());
  if (!lookups.weights.defined())
    lookups.weights = setup.uniform(lookups.indices.sizes(), options.dtype, 0, 1);
  arguments.emplace_back(lookups.weights.to(setup.device, setup.reference ? c10::kDouble : options.dtype));
}

void check_tables(const Setup& setup) { saved_lookups(setup, table_options(setup)); }

void prepare_tables(const Setup& setup, Workload& workload) {
  const auto options = table_options(setup);
  const auto saved = saved_lookups(setup, options);
  std::vector<at::Tensor> tables;
  workload.arguments.clear();
  for (std::int64_t i = 0; i < options.tables; ++i) {
    auto table = setup.uniform({options.rows[i], options.dims[i]}, options.dtype, -0.01, 0.01);
    workload.state.push_back(tables.emplace_back(table.requires_grad_(workload.grad_mode)));
    if (workload.grad_mode && options.optimizer != Optimizer::none)
      attach_optimizer(table, options, workload);
    add_lookups(setup, options, saved.empty() ? random_lookups(setup, options, i) : saved[i],
                workload.arguments);
  }
  workload.call = [tables, pooling = options.pooling](Stack& stack) {
    std::vector<at::Tensor> outputs;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const auto& indices = stack[3 * i].toTensor();
      outputs.push_back(
          pooling == Pooling::none
              ? at::embedding(tables[i], indices, -1, false, /*sparse=*/true)
              : std::get<0>(at::embedding_bag(tables[i], indices, stack[3 * i + 1].toTensor(), false,
                                              static_cast<std::int64_t>(pooling), /*sparse=*/true,
                                              stack[3 * i + 2].toOptional<at::Tensor>(), false)));
    }
    const auto joined = outputs.size() == 1 ? outputs[0] : at::cat(outputs, pooling == Pooling::none ? 0 : 1);
    stack.assign(1, joined.to(c10::promoteTypes(joined.scalar_type(), c10::kFloat)));
  };
  workload.implementation = text::concat(
      "ATen's ", options.pooling == Pooling::none ? "embedding" : "embedding_bag",
      " for each table, not FBGEMM; optimizer in backward: ", setup.build["optimizer"].toStringRef());
  if (!saved.empty())
    workload.implementation += text::concat("; a batch of ", saved[0].offsets.numel(), " from files");
  workload.warnings.push_back(protocol::Warning("not FBGEMM", "this runs on ATen's embedding bags").text());
}

}  // namespace

Operator batched_embeddings() {
  return {"SplitTableBatchedEmbeddingBagsCodegen",
          "int num_tables, int[1] rows, int[1] dim, int pooling, bool weighted, str weights_precision, "
          "str optimizer='exact_sgd', float lr=0.01, float eps=1e-08, float weight_decay=0.0, int "
          "weight_decay_mode=0",
          "int num_tables, int[1] rows, int[1] dim, int[1] batch_size, int[1] pooling_factor, bool weighted, "
          "str weights_precision, *, str? indices_tensor=None, str? offsets_tensor=None, str? "
          "weights_tensor=None",
          prepare_tables,
          check_tables,
          R"({"build": [{"args": [2, 10000, 64, 0, false, "fp32"], "kwargs": {"optimizer": "exact_sgd"}}],
              "input": [{"args": [256, 20]}]})"};
}

}  // namespace opbench::ops::models
