// Each pass of the plan by itself. Nothing runs.
#include <gmock/gmock.h>

#include "core/engine/plan/memory_plan.h"
#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t kMatrixBytes = 16 * 16 * 8;

// Each step takes the result of the one before it twice. Step i writes buffer i + 1, and buffer 0 is the input.
Program Chain(const std::vector<std::string_view>& operations) {
  Program program{.inputs = {{"in", Inline(Counting({16, 16}))}}, .outputs = {{.ref = "in"}}};
  std::string& last = program.outputs[0].ref;
  for (const std::string_view operation : operations) {
    const std::string name = fmt::format("s{}", program.steps.size());
    program.steps.push_back(MakeStep(name, operation, {Ref(last), Ref(last)}));
    last = name + ".c";
  }
  return program;
}

class PlanTest : public testing::Test {
 protected:
  // Only one plan is valid at a time.
  Plan Bound(Program program) {
    program_ = std::move(program);
    return Must(BindProgram(program_, {}, "ada", store_, nullptr));
  }

  static std::vector<std::string_view> Operations(const Plan& plan) {
    std::vector<std::string_view> names(plan.steps.size());
    for (size_t i = 0; i < names.size(); ++i) names[i] = plan.steps[i].operation->name;
    return names;
  }

  // For a GPU that has only gemm.
  static DeviceSchedule Scheduled(const Plan& plan, Device choice = Device::kGpu) {
    const KernelTable kernels = {{{"gemm", DType::kFloat64}, {}}};
    return ScheduleByRuns(plan, kernels, 1, [&](const Work&) { return choice; });
  }

  static MemoryPlan Assigned(const Plan& plan, const DeviceSchedule& schedule, int64_t scratch_bytes = 0) {
    return AssignMemory(plan, schedule, std::vector(plan.steps.size(), scratch_bytes));
  }

 private:
  Program program_;
  ResidentStore store_{{}};
};

TEST_F(PlanTest, BindingGivesEachResultABuffer) {
  const Plan plan = Bound(Chain({"gemm", "add"}));
  const Dataflow dataflow = DataflowOf(plan);
  EXPECT_THAT(dataflow.steps.at(1).reads, ElementsAre(1, 1));
  EXPECT_THAT(dataflow.steps.at(1).writes, ElementsAre(2));
  EXPECT_THAT(dataflow.outputs, ElementsAre(2));
  EXPECT_EQ(plan.buffers.at(2).bytes, kMatrixBytes);
  EXPECT_TRUE(plan.buffers[2].returned && !plan.buffers[1].returned);
}

TEST_F(PlanTest, ViewsFoldIntoStridesWhereTheyCan) {
  Program program = Call("add", {Viewed(Ref("in"), {3}, {2}, 1), Viewed(Ref("in"), {3}, {1})});
  program.inputs = {{"in", Viewed(Inline(Counting({6})), {3, 2}, {1, 3})}};
  Plan plan = Bound(program);
  ASSERT_THAT(Operations(plan), ElementsAre("copy", "add"));
  FoldViews(plan);
  EXPECT_THAT(DataflowOf(plan).steps[1].reads, ElementsAre(0, 1));  // The input, and its copy.
  const View& column = plan.steps[1].binding.operands[0]->view;
  EXPECT_EQ(column.offset, 3);
  EXPECT_EQ(column.strides[0], 1);
}

TEST_F(PlanTest, StepsAreDeadUnlessTheCallerCouldTell) {
  Program program{.steps = {MakeStep("unread", "gemm", {Ones({2, 2}), Ones({2, 2})}),
                            MakeStep("has_info", "lu_factor", {Ones({2, 2})}),
                            MakeStep("feeds_a_check", "add", {Ones({2, 2}), Ones({1})}),
                            MakeStep("checks_indices", "swap_rows", {Ref("feeds_a_check.c"), Inline(Int32s({1}, {9}))}),
                            MakeStep("checks_triangle", "cholesky", {Ones({2, 2})})}};
  Plan plan = Bound(program);
  DropDeadSteps(plan);
  EXPECT_THAT(Operations(plan), ElementsAre("lu_factor", "add", "swap_rows", "cholesky"));
  program.omit_info = true;
  plan = Bound(program);
  DropDeadSteps(plan);
  EXPECT_THAT(Operations(plan), ElementsAre("add", "swap_rows", "cholesky"));
}

TEST_F(PlanTest, RunsEndWhereTheGpuLacksAKernel) {
  Program program = Chain({"gemm", "gemm", "add", "gemm"});
  program.steps[3].operands[1] = Ref("in");
  const Plan plan = Bound(program);
  const DeviceSchedule schedule = Scheduled(plan);
  ASSERT_EQ(schedule.runs.size(), 3);
  EXPECT_EQ(schedule.runs[0].end, 2);
  EXPECT_THAT(schedule.homes, ElementsAre(Device::kCpu, Device::kGpu, Device::kGpu, Device::kCpu, Device::kGpu));
  EXPECT_THAT(schedule.runs[0].copies, ElementsAre(0));
  EXPECT_THAT(schedule.runs[1].copies, ElementsAre(2));
  EXPECT_THAT(schedule.runs[2].copies, ElementsAre(3));  // The input is there already.
  for (const StepRun& run : Scheduled(plan, Device::kCpu).runs) EXPECT_THAT(run.copies, IsEmpty());
}

TEST_F(PlanTest, EqualRunsOfDifferentProgramsAreOfOneKind) {
  const size_t kind = Scheduled(Bound(Chain({"gemm", "gemm"}))).runs[0].work.value().kind;
  const DeviceSchedule other = Scheduled(Bound(Chain({"add", "gemm", "gemm", "add", "gemm"})));
  ASSERT_EQ(other.runs.size(), 4);
  EXPECT_FALSE(other.runs[0].work.has_value());
  EXPECT_EQ(other.runs[1].work.value().kind, kind);
  EXPECT_NE(other.runs[3].work.value().kind, kind);
}

TEST_F(PlanTest, ChainNeedsNoMoreMemoryThanTwoLinks) {
  const Plan plan = Bound(Keeping(Chain(std::vector<std::string_view>(50, "gemm"))));
  const MemoryPlan memory = Assigned(plan, ScheduleOn(plan, Device::kGpu), 256);
  EXPECT_THAT(memory.on.gpu.separate, ElementsAre(50));
  EXPECT_EQ(memory.on.gpu.kept_bytes, kMatrixBytes);
  EXPECT_EQ(memory.on.gpu.working_bytes, kMatrixBytes + 256);
  EXPECT_EQ(memory.on.cpu.working_bytes, kMatrixBytes);  // The staged input.
}

TEST_F(PlanTest, ViewKeepsItsWholeBufferAlive) {
  Program program = Chain({"gemm", "gemm", "gemm", "add"});
  program.steps[3].operands[1] = Viewed(Ref("s0.c"), {1}, {}, 5);
  const Plan plan = Bound(program);
  const DeviceMemory memory = Assigned(plan, ScheduleOn(plan, Device::kGpu)).on.gpu;
  EXPECT_EQ(memory.arena_bytes, 3 * kMatrixBytes);
  for (const size_t later : {2, 3, 4}) EXPECT_NE(memory.addresses[1], memory.addresses[later]);
}

TEST_F(PlanTest, BufferLivesUntilItIsCopiedToTheOtherDevice) {
  Program program = Chain({"gemm", "gemm", "gemm", "add"});
  program.steps[1].operands = {Ref("in"), Ref("in"), std::nullopt};
  program.steps[3].operands[1] = Ref("s0.c");
  const Plan plan = Bound(program);
  const MemoryPlan memory = Assigned(plan, Scheduled(plan));
  for (const size_t later : {2, 3}) EXPECT_NE(memory.on.gpu.addresses[1], memory.on.gpu.addresses[later]);
  EXPECT_TRUE(memory.on.cpu.addresses[1].has_value());
  EXPECT_FALSE(memory.on.cpu.addresses[2].has_value());
}

TEST_F(PlanTest, UpdatesTakeThePlaceOfWhatNothingElseReads) {
  const Attributes slice = Attributes().Set("starts", std::vector<int64_t>{1}).Set("steps", std::vector<int64_t>{1});
  const Program chain{.inputs = {{"in", Inline(Counting({4}))}},
                      .steps = {MakeStep("s0", "assign", {Ref("in"), Ones({2})}, slice),
                                MakeStep("s1", "assign", {Ref("s0.y"), Ones({2})}, slice),
                                MakeStep("s2", "assign", {Ref("s1.y"), Ones({2})}, slice)},
                      .outputs = {{.ref = "s2.y"}}};
  const auto in_place = [&](const Program& program) {
    Plan plan = Bound(program);
    UpdateInPlace(plan);
    const size_t output = plan.outputs[0].value.buffer_index;
    EXPECT_EQ(output, plan.steps.back().results[0].buffer_index);
    EXPECT_TRUE(plan.buffers[output].returned);
    std::vector<std::string> steps;
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      const PlannedStep& step = plan.steps[i];
      if (step.results[0].buffer_index == step.operand_buffers[0]) steps.push_back(program.steps[i].name);
    }
    return steps;
  };
  EXPECT_THAT(in_place(chain), ElementsAre("s1", "s2"));  // The caller's input is never written.

  Program returned = chain;
  returned.outputs.push_back({.ref = "s0.y"});
  EXPECT_THAT(in_place(returned), ElementsAre("s2"));

  Program read_later = chain;
  read_later.steps[2].operands[1] = Viewed(Ref("s0.y"), {2}, {1});
  EXPECT_THAT(in_place(read_later), ElementsAre("s2"));

  Program overlapping = chain;
  overlapping.steps[2].operands[1] = Viewed(Ref("s1.y"), {2}, {1});
  EXPECT_THAT(in_place(overlapping), ElementsAre("s1"));

  Program reversed = chain;
  reversed.steps[2].operands[0] = Viewed(Ref("s1.y"), {4}, {-1}, 3);
  EXPECT_THAT(in_place(reversed), ElementsAre("s1"));
}

}  // namespace
}  // namespace linalg::test
