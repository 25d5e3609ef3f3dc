#include "worker/session/block_ledger.h"

#include <gmock/gmock.h>

#include <array>

namespace opbench::worker {
namespace {

using testing::ElementsAre;
using testing::Pair;

class Ledger : public testing::Test {
 protected:
  std::size_t add(std::size_t start, std::size_t size) {
    return ledger.add(std::span(heap).subspan(start, size));
  }

  /// The start and size of each.
  std::vector<std::pair<std::ptrdiff_t, std::size_t>> recent() {
    const auto blocks = ledger.take_recent();
    std::vector<std::pair<std::ptrdiff_t, std::size_t>> found;
    found.reserve(blocks.size());
    for (const auto block : blocks) found.emplace_back(block.data() - heap.data(), block.size());
    return found;
  }

  std::array<std::byte, 100> heap{};
  BlockLedger ledger;
};

TEST_F(Ledger, ABlockGetsTheLowestNumberThatIsNotInUse) {
  EXPECT_EQ(add(0, 10), 1);
  EXPECT_EQ(add(10, 10), 2);
  EXPECT_EQ(add(20, 10), 3);
  ledger.remove(1);
  ledger.remove(2);
  EXPECT_EQ(add(50, 30), 1);
  EXPECT_EQ(add(0, 5), 2);
  EXPECT_EQ(add(5, 5), 4);
}

TEST_F(Ledger, TheTemporariesAndOutputOfRepeatedCallsAreGivenOnceAndAnInputAlways) {
  add(0, 10);
  for (int call = 0; call < 3; ++call) {
    const std::size_t temporary = add(10, 20), output = add(30, 10);
    ledger.remove(temporary);
    ledger.remove(add(10, 5));
    ledger.remove(output);
  }
  EXPECT_THAT(recent(), ElementsAre(Pair(0, 10), Pair(10, 20), Pair(30, 10)));
  EXPECT_THAT(recent(), ElementsAre(Pair(0, 10)));
}

TEST_F(Ledger, AForgottenBlockKeepsItsNumber) {
  add(0, 10);
  ledger.forget();
  EXPECT_EQ(add(10, 10), 2);
  EXPECT_THAT(recent(), ElementsAre(Pair(10, 10)));
}

}  // namespace
}  // namespace opbench::worker
