#include "numerics/check/judge.h"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

namespace opbench::numerics {
namespace {

using Tensors = std::vector<std::pair<std::string, std::vector<double>>>;

/// A float32 run that gave these values.
Evaluated run_of(const Tensors& tensors) {
  Evaluated run{{.precision = "float32"}, std::make_shared<os::ScratchFolder>()};
  for (const auto& [name, values] : tensors) {
    const std::string file = run.folder->path() / name;
    std::ofstream(file).write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * 8);
    const auto pass = name.starts_with("grad") ? protocol::Pass::backward : protocol::Pass::forward;
    run.tensors.push_back({name, file, "float64", {std::ssize(values)}, pass});
  }
  return run;
}

/// Perturbing the inputs moves each value by `condition` times as much, though the first draw misses that.
Check judged(const Tensors& reference, const Tensors& actual, double condition = 1,
             const ToleranceFlags& flags = {}) {
  const auto perturbed = [&](double amount, std::uint64_t draw) {
    Tensors moved = reference;
    for (auto& [name, values] : moved) {
      for (double& value : values) value *= 1 + (draw == 0 ? 1 : condition) * amount;
    }
    return run_of(moved);
  };
  return judge(run_of(reference), run_of(actual), flags, {.perturbed = perturbed});
}

/// Of a side that gave `actual` where the reference is 1.
CheckOutcome beside_a_baseline(double baseline, double actual, const ToleranceFlags& flags = {}) {
  const auto its_run = [&] { return run_of({{"a", {baseline}}}); };
  return judge(run_of({{"a", {1}}}), run_of({{"a", {actual}}}), flags, {.baseline = its_run}).verdict;
}

TEST(Judge, ASideMayBeAboutAsFarFromTheReferenceAsItsBaseline) {
  EXPECT_EQ(beside_a_baseline(1.001, 0.9985), CheckOutcome::passed);
  EXPECT_EQ(beside_a_baseline(1.001, 0.997), CheckOutcome::mismatch);
  EXPECT_EQ(beside_a_baseline(1.1, 0.9), CheckOutcome::not_checked);
  EXPECT_EQ(beside_a_baseline(1.001, 0.9985, {.rtol = 1e-5}), CheckOutcome::mismatch);
  EXPECT_EQ(beside_a_baseline(1.1, NAN), CheckOutcome::mismatch);
}

TEST(Judge, ASideThatEqualsItsBaselinePasses) {
  EXPECT_EQ(beside_a_baseline(1.1, 1.1, {.rtol = 0}), CheckOutcome::passed);
  EXPECT_EQ(beside_a_baseline(NAN, NAN), CheckOutcome::passed);
}

TEST(Judge, HoldsAResultThatVanishesToItsUsualSizeUpToOne) {
  const auto verdict = [](double actual, double usual) {
    return judge(run_of({{"a", {1e-9}}}), run_of({{"a", {actual}}}), {}, {.usual_sizes = {{"a", usual}}})
        .verdict;
  };
  EXPECT_EQ(verdict(0, 0.5), CheckOutcome::passed);
  EXPECT_EQ(verdict(0, 1e-6), CheckOutcome::mismatch);
  EXPECT_EQ(verdict(1e-4, 1e6), CheckOutcome::mismatch);
}

TEST(Judge, ReportsTheWorstTensor) {
  const Check check = judged({{"a", {1, 1}}, {"b", {3, 4}}}, {{"a", {1, 1}}, {"b", {4, 3}}});
  EXPECT_EQ(check.verdict, CheckOutcome::mismatch);
  EXPECT_THAT(*check.reason, testing::StartsWith("b: relative error 0.283"));
  EXPECT_EQ(check.max_abs_error, 1);
  EXPECT_DOUBLE_EQ(*check.cosine, 0.96);
}

TEST(Judge, AllowsWhatRoundingTheInputsWouldDo) {
  EXPECT_EQ(judged({{"a", {1}}}, {{"a", {1.0005}}}).verdict, CheckOutcome::mismatch);
  EXPECT_EQ(judged({{"a", {1}}}, {{"a", {1.0005}}}, 1e3).verdict, CheckOutcome::passed);
  EXPECT_EQ(judged({{"a", {1}}}, {{"a", {1.0005}}}, 1e3, {.rtol = 1e-4}).verdict, CheckOutcome::mismatch);
}

TEST(Judge, NeverPassesOnePercentInFloat32) {
  EXPECT_EQ(judged({{"a", {1}}}, {{"a", {1.01}}}, 1e5).verdict, CheckOutcome::not_checked);
}

TEST(Judge, AnOutlierCountsOnlyInAStableTensor) {
  const std::vector<double> ones(10'000, 1);
  auto one_off = ones;
  one_off[0] = 1.1;
  EXPECT_EQ(judged({{"a", ones}}, {{"a", one_off}}, 500).verdict, CheckOutcome::mismatch);
  EXPECT_EQ(judged({{"a", ones}}, {{"a", one_off}}, 5000).verdict, CheckOutcome::not_checked);
}

TEST(Judge, HoldsAVanishingGradientToTheSizeOfTheOthers) {
  const Tensors reference{{"grad_a", {1}}, {"grad_b", {1e-17}}};
  EXPECT_EQ(judged(reference, {{"grad_a", {1}}, {"grad_b", {1e-7}}}).verdict, CheckOutcome::passed);
  EXPECT_EQ(judged(reference, {{"grad_a", {1}}, {"grad_b", {1e-3}}}).verdict, CheckOutcome::mismatch);
}

TEST(Judge, AnotherShapeOrAMissingTensorIsAMismatch) {
  EXPECT_EQ(judged({{"a", {1}}}, {{"a", {1, 1}}}).verdict, CheckOutcome::mismatch);
  EXPECT_EQ(judged({{"a", {1}}, {"b", {1}}}, {{"a", {1}}}).verdict, CheckOutcome::mismatch);
  EXPECT_EQ(judged({{"a", {1}}}, {{"a", {1}}, {"b", {1}}}).verdict, CheckOutcome::mismatch);
}

TEST(Judge, ComparingNothingIsNoPass) {
  EXPECT_EQ(judged({}, {}).verdict, CheckOutcome::not_checked);
  EXPECT_EQ(judged({{"a", {}}}, {{"a", {}}}).verdict, CheckOutcome::not_checked);
  const Tensors no_gradient{{"a", {1}}, {"grad_a", {NAN}}};
  EXPECT_EQ(judged(no_gradient, no_gradient).verdict, CheckOutcome::not_checked);
}

}  // namespace
}  // namespace opbench::numerics
