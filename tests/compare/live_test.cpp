#include "compare/live.h"

#include <gtest/gtest.h>

#include <fstream>

#include "os/scratch_folder.h"
#include "text/strings.h"

namespace opbench::compare {

TEST(Live, ComparesAnyNumberOfSidesWithTheFirst) {
  const os::ScratchFolder folder;
  const auto worker = folder.path() / "worker";
  std::ofstream(worker) << "#!/bin/sh\ncd " << text::shell_quote(folder.path().string())
                        << "\nexec python3 -SE "
                        << text::shell_quote(
                               std::filesystem::absolute("tests/e2e/scripted_worker.py").string());
  permissions(worker, std::filesystem::perms::owner_all);
  const LineupOptions options{
      .sources = {.inline_call = {"op", "float32[8]"}},
      .worker = {.program = worker},
      .sides = {
          {}, {.environment = {"FACTOR=2"}}, {.environment = {"CRASH=op"}}, {.environment = {"FACTOR=0.5"}}}};

  const ComparisonReport found = compare_live(line_up(options), {.settings = {.max_time = 0.05}});
  ASSERT_EQ(found.rows.size(), 3);
  EXPECT_EQ(found.rows[0].b_ms, 16);
  EXPECT_EQ(found.rows[0].verdict, stats::Verdict::slower);
  EXPECT_EQ(found.rows[1].status, Pairing::failed_b);
  EXPECT_EQ(found.rows[2].b_ms, 4);
  EXPECT_EQ(found.rows[2].verdict, stats::Verdict::faster);
  EXPECT_EQ(found.rows[2].b_runs, 4);
}

}  // namespace opbench::compare
