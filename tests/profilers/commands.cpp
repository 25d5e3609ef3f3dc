#include <gmock/gmock.h>

#include "profilers/batches/installed_tools.h"
#include "profilers/batches/shell_words.h"
#include "text/error.h"
#include "text/strings.h"
#include "tool_named.h"

namespace opbench::profilers {
namespace {

std::string command_line(const Tool& tool, const Strings& user_args,
                         protocol::Cache cache = protocol::Cache::cold) {
  return text::join(
      tool.command({.program = "T", .user_args = user_args, .child = {"W"}, .folder = "/f", .cache = cache})
          .argv,
      " ");
}

}  // namespace

TEST(ShellWords, AreSplitAsAShellWouldButNeverExpanded) {
  EXPECT_EQ(split_as_shell("# note\r\n-a 'b c' \"d\\\"e\" \\\r\n f\\ g '' $(h)#i # j\n*", "x"),
            (Strings{"-a", "b c", "d\"e", "f g", "", "$(h)#i", "*"}));
  EXPECT_THROW(split_as_shell("it's", "x"), InputError);
}

TEST(Commands, NcuAlwaysMeasuresTheDuration) {
  EXPECT_THAT(command_line(tool_named("ncu"), {}), testing::EndsWith(" --set basic -o /f/run.ncu-rep W"));
  EXPECT_THAT(command_line(tool_named("ncu"), {"--metrics", "a,b"}),
              testing::EndsWith("all --metrics a,b,gpu__time_duration.sum -o /f/run.ncu-rep W"));
  EXPECT_THAT(command_line(tool_named("ncu"), {"--set=full"}),
              testing::HasSubstr("--set=full --metrics gpu__time_duration.sum"));
}

TEST(Commands, TheUsersOptionReplacesTheDefault) {
  EXPECT_EQ(command_line(tool_named("nsys"), {"-t", "cuda,nvtx,osrt", "--sample=cpu"}),
            "T profile -t cuda,nvtx,osrt --sample=cpu -o /f/run W");
  EXPECT_THAT(command_line(tool_named("perf"), {"-F99"}), testing::HasSubstr("cpu-clock -F99 -o"));
}

TEST(Commands, NcuLeavesTheCachesOfAWarmRunAlone) {
  const Tool ncu = tool_named("ncu");
  EXPECT_THAT(command_line(ncu, {}), testing::Not(testing::HasSubstr("--cache-control")));
  EXPECT_THAT(command_line(ncu, {}, protocol::Cache::warm), testing::HasSubstr(" --cache-control none "));
  EXPECT_THAT(command_line(ncu, {"--cache-control=all"}, protocol::Cache::warm),
              testing::Not(testing::HasSubstr("none")));
}

TEST(Commands, NsysAlwaysTracesRangesAndKernels) {
  const Tool nsys = tool_named("nsys");
  EXPECT_THAT(command_line(nsys, {"--trace=cuda,osrt"}), testing::HasSubstr(" --trace=cuda,osrt,nvtx "));
  EXPECT_THAT(command_line(nsys, {"-t", "osrt"}), testing::HasSubstr(" -t osrt,cuda,nvtx "));
  EXPECT_THAT(command_line(nsys, {"-tcuda-sw"}), testing::HasSubstr(" -tcuda-sw,nvtx "));
}

TEST(Commands, RocprofSysTakesTheUsersOptionsAlone) {
  EXPECT_EQ(command_line(tool_named("rocprof-sys"), {}), "T --trace --profile -- W");
  EXPECT_EQ(command_line(tool_named("rocprof-sys"), {"--output-format", "rocpd"}),
            "T --output-format rocpd -- W");
}

TEST(OutputTail, KeepsAnEarlyErrorAndDropsProgress) {
  std::string output = "==ERROR== first\n{\"reply\":1}\n";
  for (int line = 0; line < 20; ++line) output += "1%\r100%\n";
  const auto lines = text::split(output_tail(output), '\n');
  EXPECT_EQ(lines.size(), 9);
  EXPECT_EQ(lines.front(), "  ==ERROR== first");
  EXPECT_EQ(lines.back(), "  100%");
}

}  // namespace opbench::profilers
