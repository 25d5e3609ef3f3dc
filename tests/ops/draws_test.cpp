#include "runtime/inputs/draws.h"

#include <ATen/ops/arange.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "opbench/operator.h"
#include "os/descriptor.h"
#include "protocol/turns.h"
#include "runtime/device/cpu.h"
#include "runtime/inputs/shared_values.h"
#include "runtime/inputs/tensor.h"
#include "runtime/inputs/values.h"
#include "runtime/timing/backward.h"
#include "runtime/timing/case_timer.h"
#include "spec/case/dtype.h"
#include "tests/ops/inline_case.h"

namespace opbench::ops {
namespace {

using protocol::Distribution, protocol::Mode, protocol::Pass;
using testing::ElementsAre, testing::HasSubstr, testing::IsEmpty;

std::vector<at::Tensor> arguments_at(const Words& words, std::uint64_t draw) {
  return tensors_in(built(words, {.draw = draw}).arguments);
}

/// Whether each argument differs between two draws.
std::vector<bool> changing(const Words& words) {
  const auto first = arguments_at(words, 0), second = arguments_at(words, 1);
  std::vector<bool> changes(first.size());
  for (std::size_t i = 0; i < first.size(); ++i)
    changes[i] = !first[i].to_dense().equal(second[i].to_dense());
  return changes;
}

TEST(Draws, FastNormalValuesAreThoseOfThePlainFormula) {
  constexpr std::int64_t count = 100'000;
  // With a mean, values near 0 have lost most of their digits.
  for (const spec::fill::Normal fill :
       {spec::fill::Normal{}, {.mean = 3, .std = 2}, {.mean = 1e6, .std = 1e6}}) {
    inputs::Random for_floats(5), for_doubles(5);
    const auto floats = inputs::make_values({count}, c10::kFloat, fill, for_floats, {});
    EXPECT_TRUE(
        floats.equal(inputs::make_values({count}, c10::kDouble, fill, for_doubles, {}).to(c10::kFloat)));
    EXPECT_EQ(for_floats.next(), for_doubles.next());
  }
}

TEST(Draws, SharedValuesAreThoseThatWouldBeGenerated) {
  using namespace spec::fill;
  const auto make_all = [] {
    std::vector<std::pair<at::Tensor, std::uint64_t>> made;
    for (const spec::Fill& fill : std::vector<spec::Fill>{Normal{}, Normal{.std = 2}, Uniform{0.0, 1.0}}) {
      for (const auto dtype : {c10::kHalf, c10::kBFloat16}) {
        for (const std::uint64_t seed : {1, 2}) {
          inputs::Random random(seed);
          const at::Tensor values = inputs::make_values({50'000}, dtype, fill, random, {});
          made.emplace_back(values, random.next());
        }
      }
    }
    return made;
  };
  const auto generated = make_all();
  const os::Descriptor foreign(memfd_create("another", 0)),
      shared(memfd_create(protocol::shared_values_name, 0));
  for (const auto* file : {&foreign, &shared})
    inputs::share_values_in("/proc/self/fd/" + std::to_string(file->get()));
  for (const auto& again : {make_all(), make_all()}) {
    for (std::size_t i = 0; i < generated.size(); ++i) {
      EXPECT_TRUE(again[i].first.equal(generated[i].first)) << i;
      EXPECT_EQ(again[i].second, generated[i].second) << i;
    }
  }
  std::vector<std::byte> bytes(1 << 16);
  int generations = 0;
  inputs::Random random(1);
  for (int time = 0; time < 2; ++time) inputs::generate_once("recipe", bytes, random, [&] { ++generations; });
  EXPECT_EQ(generations, 1);
  EXPECT_EQ(lseek(foreign.get(), 0, SEEK_END), 0);

  // Two processes write at once, and neither loses or spoils a record of the other's.
  const auto each_record = [&](int first, int step) {
    for (int number = first; number < 200; number += step) {
      inputs::Random same(1);
      inputs::generate_once(std::to_string(number), bytes, same, [&] {
        ++generations;
        std::ranges::fill(bytes, static_cast<std::byte>(number));
      });
      EXPECT_EQ(std::ranges::count(bytes, static_cast<std::byte>(number)), std::ssize(bytes));
    }
  };
  const pid_t other = fork();
  each_record(other == 0 ? 0 : 1, 2);
  if (other == 0) _exit(0);
  waitpid(other, nullptr, 0);
  generations = 0;
  each_record(0, 1);
  EXPECT_EQ(generations, 0);
}

TEST(Draws, FollowTheFillAndNeverRepeat) {
  const Workload workload =
      built({"torch.add", "float32[2000]{fill=normal}", "int16[2000]{value_range=[3,5]}"});
  const auto tensors = tensors_in(workload.arguments);
  const at::Tensor first = tensors[0].clone();
  std::set<double> sums;
  for (std::uint64_t draw = 1; draw <= 200; ++draw) {
    const auto version = tensors[0]._version();
    workload.draws->load(draw);
    EXPECT_GT(tensors[0]._version(), version);
    EXPECT_NEAR(tensors[0].std().item<double>(), 1, 0.1);
    EXPECT_TRUE(tensors[1].min().item<int>() == 3 && tensors[1].max().item<int>() == 5);
    sums.insert(tensors[0].sum(c10::kDouble).item<double>());
  }
  EXPECT_EQ(sums.size(), 200);
  workload.draws->load(0);
  EXPECT_TRUE(tensors[0].equal(first));
}

TEST(Draws, ExistForEveryDtype) {
  for (const auto& spelling : spec::dtype_spellings()) {
    const std::string name(spec::find_dtype(spelling)->name);
    const bool packed = name == "quint4x2" || name == "quint2x4";
    if (!c10::getStringToDtypeMap().contains(name) || packed) continue;
    for (const auto* shape : {"[64]", "[20000]"}) {
      const auto bytes = [&](std::uint64_t draw) {
        const auto storage = made(name + shape, {.draw = draw}).storage();
        return std::string(static_cast<const char*>(storage.data()), storage.nbytes());
      };
      EXPECT_TRUE(bytes(1) != bytes(0) && bytes(1) == bytes(1)) << name << shape;
    }
  }
}

TEST(Draws, AreTheSameInEveryLayoutAndInFloat64) {
  for (const std::string shape : {"[2,3,4,5]", "[3,40,100,100]"}) {
    const at::Tensor plain = made("bfloat16" + shape, {.draw = 7});
    EXPECT_TRUE(made("bfloat16" + shape + "{memory_format=channels_last}", {.draw = 7}).equal(plain));
    EXPECT_TRUE(made("bfloat16" + shape + "{storage_offset=3}", {.draw = 7}).equal(plain));
    EXPECT_TRUE(made("bfloat16" + shape, {.reference = true, .draw = 7}).equal(plain.to(c10::kDouble)));
  }
}

TEST(Draws, ChangeTheFirstMillionElementsOfALargeTensor) {
  const at::Tensor changed = made("float32[3,1000000]").ne(made("float32[3,1000000]", {.draw = 1})).sum(1);
  EXPECT_GT(changed[0].item<int>(), 999'990);
  EXPECT_EQ(changed.slice(0, 1).sum().item<int>(), 0);
}

TEST(Draws, LeaveWhatWasGivenAndWhatIsAWeight) {
  EXPECT_THAT(changing({"torch.cat",
                        "[float32[9]{fill=2},float32[9]{fill=range},float32[2]{values=[1,2]},float32[9]]"}),
              ElementsAre(false, false, false, true));
  EXPECT_THAT(changing({"torch.nn.Linear(4, 3)", "float32[2,4]"}), ElementsAre(true, false, false));
  EXPECT_THAT(changing({"torch.nn.functional.linear", "float32[2,4]", "float32[3,4]"}),
              ElementsAre(true, true));
  EXPECT_THAT(changing({"torch.neg", "float32[4]", "out=float32[4]"}), ElementsAre(true, false));
  EXPECT_THAT(changing({"torch.mul", "float32[4]", "float32[]"}), ElementsAre(true, false));
  EXPECT_THAT(changing({"torch.mul", "float32[]", "float32[]"}), ElementsAre(true, true));
  EXPECT_THAT(changing({"torch.add", "float32[9,4]{stride=[0,1]}", "float32[9,4]{stride=[1,1]}"}),
              ElementsAre(true, false));
  EXPECT_THAT(changing({"torch.add", "float32[9,9]{layout=sparse_coo}", "float32[9,9]{layout=sparse_csr}"}),
              ElementsAre(true, true));

  const Words layer{"torch.nn.TransformerEncoderLayer(4, 2, 8)", "float32[2,1,4]"};
  EXPECT_TRUE(std::ranges::equal(built(layer).state, built(layer, {.draw = 1}).state, &at::Tensor::equal));
}

TEST(Draws, LeaveAnInputThatItsOperatorPrepared) {
  register_operator({.name = "sorts_its_first",
                     .input = "Tensor a, Tensor b",
                     .prepare = [](const opbench::Setup& setup, Workload& workload) {
                       const at::Tensor& a = setup.input["a"].toTensor();
                       a.copy_(std::get<0>(a.sort()));
                       workload.call = [](Stack&) {};
                     }});
  EXPECT_THAT(changing({"sorts_its_first", "float32[9]", "float32[9]"}), ElementsAre(false, true));
}

TEST(Draws, StayValidForTheOperator) {
  const std::vector<std::pair<Words, std::size_t>> calls = {
      {{"torch.gather", "float32[3,5]", "1", "int64[3,50]"}, 1},
      {{"torch.linalg.cholesky", "float32[2,30,30]"}, 0},
      {{"torch.masked_scatter", "float32[64]", "bool[64]", "float32[5]"}, 1},
      {{"aten::embedding_bag", "float32[7,2]", "int64[90]", "int64[9]{fill=offsets}"}, 2},
      {{"aten::embedding_bag", "float32[7,2]", "int64[90]", "int64[9]{fill=offsets}",
        "include_last_offset=true"},
       2}};
  for (const auto& [words, changed] : calls) {
    EXPECT_TRUE(changing(words).at(changed)) << words[0];
    const Workload workload = built(words);
    for (std::uint64_t draw = 1; draw < 20; ++draw) {
      workload.draws->load(draw);
      EXPECT_NO_THROW(outputs_of(workload)) << words[0];
    }
  }
  EXPECT_EQ(arguments_at(calls[2].first, 3)[1].sum().item<int>(), 5);
  const at::Tensor offsets = arguments_at(calls[4].first, 3)[2];
  EXPECT_TRUE(offsets[0].item<int>() == 0 && offsets[-1].item<int>() == 90 &&
              offsets.diff().min().item<int>() >= 0);
}

TEST(Fills, EachRowOfAPermutationHoldsEveryIndex) {
  for (const std::uint64_t draw : {0, 1, 2}) {
    const at::Tensor rows = made("int32[3,50]{fill=permutation}", {.draw = draw});
    EXPECT_TRUE(std::get<0>(rows.sort()).eq(at::arange(50)).all().item<bool>());
    EXPECT_FALSE(rows[0].equal(rows[1]) ||
                 rows.equal(made("int32[3,50]{fill=permutation}", {.draw = draw + 1})));
  }
  EXPECT_EQ(made("int64[2,0]{fill=permutation}", {.draw = 1}).numel(), 0);
  EXPECT_THAT(refusal_of({"torch.clone", "int8[129]{fill=permutation}"}),
              HasSubstr("int8 cannot hold the value 128"));
  EXPECT_THAT(refusal_of({"torch.clone", "bfloat16[300]{fill=permutation}"}),
              HasSubstr("every whole number up to 299"));
}

TEST(Fills, AMaskHasItsDensity) {
  for (const double density : {0.0, 0.1, 1.0}) {
    for (const std::uint64_t draw : {0, 1}) {
      inputs::TensorMaker maker{.draws = std::make_shared<inputs::Draws>(0)};
      const at::Tensor mask = maker({.dtype = "bool", .shape = {20'000}, .fill = spec::fill::Mask{density}});
      maker.draws->load(draw);
      EXPECT_NEAR(mask.sum().item<double>() / 20'000, density, density == 0.1 ? 0.01 : 0);
    }
  }
}

TEST(Distributions, ReplaceOnlyTheDefaultOfFloatingTensors) {
  const BuildOptions wide{.draw = 3, .distribution = Distribution::wide};
  const at::Tensor values = made("float32[4000]", wide);
  EXPECT_TRUE(values.min().item<double>() < -90 && values.max().item<double>() > 90);
  EXPECT_NEAR(values.abs().min().item<double>(), 1e-3, 1e-4);
  EXPECT_GT(made("float32[4000]", {.distribution = Distribution::wide_positive}).min().item<double>(), 0);
  EXPECT_NEAR(made("float32[4000]", {.distribution = Distribution::symmetric}).min().item<double>(), -1,
              0.01);
  for (const auto* other : {"float32[9]{fill=uniform}", "int32[9]", "float32[]"})
    EXPECT_TRUE(made(other, wide).equal(made(other, {.draw = 3}))) << other;
}

TEST(Distributions, LieInTheOperatorsDomain) {
  using enum Distribution;
  const auto of = [](const Words& words) { return distributions_for(case_of(words)); };
  const std::string x = "float32[4,4]", v = "float32[4]";
  EXPECT_THAT(of({"torch.relu", x}), ElementsAre(symmetric, normal, wide, wide_positive));
  EXPECT_THAT(of({"torch.pow", x, "2"}), ElementsAre(symmetric, normal, wide, wide_positive));
  EXPECT_THAT(of({"torch.nn.BatchNorm1d(4)", x}), ElementsAre(symmetric, normal, wide, wide_positive));
  EXPECT_THAT(of({"torch.nn.functional.batch_norm", x, v, v}), ElementsAre(wide_positive));
  EXPECT_THAT(of({"torch.pow", x, "0.5"}), ElementsAre(wide_positive));
  EXPECT_THAT(of({"torch.Tensor.log_", x}), ElementsAre(wide_positive));
  EXPECT_THAT(of({"torch.linalg.cholesky", x}), ElementsAre(symmetric));
  EXPECT_THAT(of({"torch.nn.functional.binary_cross_entropy", x, x}), IsEmpty());
  EXPECT_THAT(of({"torch.relu", "float32[4]{fill=normal}"}), IsEmpty());
}

/// Keeps the draw and a copy of the first output of each measured sample.
struct OutputLog : timing::Observer {
  struct Entry {
    Pass pass;
    std::uint64_t draw;
    at::Tensor output;
  };
  bool wants_to_inspect(Pass) override { return true; }
  void inspect(Pass pass, const timing::Launcher& launcher) override {
    entries.push_back({pass, launcher.draw(), launcher.outputs().at(0).detach().clone()});
  }
  std::vector<std::uint64_t> draws() const {
    std::vector<std::uint64_t> all(entries.size());
    std::ranges::transform(entries, all.begin(), &Entry::draw);
    return all;
  }
  std::vector<Entry> entries;
};

OutputLog log_of(const Words& words, protocol::Settings settings) {
  settings.warmup = settings.warmup.value_or(2);
  settings.iteration = 3;
  device::Cpu cpu;
  OutputLog log;
  timing::CaseTimer(cpu, [&] { return built(words); }, settings, log).measure();
  return log;
}

TEST(TimedDraws, AnyCallCanBeMadeAgainFromItsNumber) {
  for (const Words& words :
       {Words{"torch.mul", "float32[9]", "float32[9]"}, Words{"torch.Tensor.mul_", "float32[9]", "3"},
        Words{"torch.masked_select", "float32[99]", "bool[99]"}}) {
    for (const std::optional<std::int64_t> rotate : {std::optional<std::int64_t>(), {2}}) {
      const OutputLog log = log_of(words, {.backward = true, .rotate = rotate, .same_values = false});
      ASSERT_EQ(log.entries.size(), words[0].ends_with('_') ? 3 : 6);
      for (std::size_t i = 0; i < log.entries.size(); ++i) {
        const auto& [pass, draw, output] = log.entries[i];
        const Workload again = built(words, {.draw = draw});
        EXPECT_TRUE(output.equal(pass == Pass::forward ? outputs_of(again)[0]
                                                       : timing::Backward(again, 0).run(false)[0]))
            << words[0] << " at draw " << draw;
        EXPECT_TRUE(i == 0 || !output.equal(log.entries[i - 1].output));
      }
    }
  }
}

TEST(TimedDraws, AGradientThatDependsOnNoInputIsNewToo) {
  const OutputLog log = log_of({"torch.neg", "float32[9]"}, {.backward = true, .same_values = false});
  EXPECT_FALSE(log.entries.at(4).output.equal(log.entries.at(5).output));
}

TEST(TimedDraws, DependOnTheModeAndNotOnTheWarmUp) {
  const auto draws = [](const protocol::Settings& settings) {
    return log_of({"torch.neg", "float32[9]"}, settings).draws();
  };
  EXPECT_THAT(draws({.warmup = 0, .same_values = false}), ElementsAre(10'000, 10'001, 10'002));
  EXPECT_THAT(draws({.warmup = 7, .same_values = false}), ElementsAre(10'000, 10'001, 10'002));
  EXPECT_THAT(draws({.same_values = true}), ElementsAre(0, 0, 0));
  EXPECT_THAT(draws({.exec_mode = Mode::continuous, .same_values = false}), ElementsAre(0, 0, 0));
  // The sample that follows each inspection takes a set too.
  EXPECT_THAT(
      draws({.exec_mode = Mode::continuous_events, .warmup = 1, .rotate = 9, .same_values = false}),
      testing::AllOf(
          testing::Each(testing::Lt(9)),
          testing::ResultOf([](const auto& all) { return std::set(all.begin(), all.end()).size(); }, 3)));
}

TEST(TimedDraws, ACallThatRefusesItsValuesNamesThem) {
  Workload picky = built({"torch.neg", "float32[9]"});
  picky.call = [draws = picky.draws](Stack&) { TORCH_CHECK(draws->current() != 2, "bad values"); };
  device::Cpu cpu;
  timing::Observer nobody;
  EXPECT_THAT(
      [&] {
        timing::CaseTimer(cpu, [&] { return picky; }, {.warmup = 5, .same_values = false}, nobody).measure();
      },
      testing::ThrowsMessage<c10::Error>(HasSubstr("bad values (on values that --draw 2 gives again)")));
}

}  // namespace
}  // namespace opbench::ops
