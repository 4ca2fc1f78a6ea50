// Programs: refs and their views, outputs, releases, dry runs and repeats.
#include <algorithm>
#include <cstdint>
#include <future>

#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

using ProgramTest = DeviceTest;

// [[0, 2, 4], [6, 8, 10]].
Program Doubled() { return Call("add", {Inline(Counting({2, 3})), Inline(Counting({2, 3}))}); }
Array DoubledResult() { return {{2, 3}, {0, 2, 4, 6, 8, 10}}; }

Program Writing(Program program, const std::string& handle, int64_t offset = 0) {
  program.outputs.at(0).destination = WriteOutput{handle, offset};
  return program;
}

TEST_P(ProgramTest, StepsUseInputsAndEarlierResults) {
  // The normal equations of a line through (0, 1), (1, 3) and (2, 5).
  const TensorSpec transposed = Viewed(Ref("a"), {2, 3}, {1, 2});
  const Program program{
      .inputs = {{"a", Inline({{3, 2}, {1, 0, 1, 1, 1, 2}})}, {"y", Inline({{3}, {1, 3, 5}})}},
      .steps = {MakeStep("gram", "gemm", {transposed, Ref("a")}), MakeStep("rhs", "gemv", {transposed, Ref("y")}),
                MakeStep("f", "lu_factor", {Ref("gram.c")}),
                MakeStep("fit", "lu_solve", {Ref("f.lu"), Ref("f.pivots"), Ref("rhs.y")})},
      .outputs = {{.ref = "fit.x"}, {.ref = "gram.c"}}};
  const Outcome outcome = Must(Try(program));
  ASSERT_EQ(outcome.outputs.size(), 2);
  EXPECT_EQ(outcome.outputs[0].ref, "fit.x");
  EXPECT_EQ(Returned(outcome.outputs[0]), (Array{{2}, {1, 2}}));
  EXPECT_EQ(Returned(outcome.outputs[1]), (Array{{2, 2}, {3, 3, 3, 5}}));
  EXPECT_EQ(outcome.device, device());
}

TEST_P(ProgramTest, ViewOfARefIndexesItsLogicalOrder) {
  for (const Layout layout : {Layout::kRowMajor, Layout::kColumnMajor}) {
    Program program = Doubled();
    program.outputs[0].layout = layout;
    program.steps.push_back(MakeStep("t", "add", {Viewed(Ref("s.c"), {2}, {}, 1), Viewed(Ref("s.c"), {2}, {-3}, 5)}));
    program.outputs.push_back({.ref = "t.c"});
    const Outcome outcome = Must(Try(program));
    EXPECT_EQ(Returned(outcome.outputs[0]), DoubledResult());
    EXPECT_EQ(Returned(outcome.outputs[1]), (Array{{2}, {2 + 10, 4 + 4}}));
  }
}

TEST_P(ProgramTest, ViewsOfOneRefShareItsCopy) {
  Program program = Call("add", {Viewed(Ref("in"), {6}, {}), Viewed(Ref("in"), {6}, {-1}, 5)});
  program.inputs = {{"in", Viewed(Inline(Counting({6})), {3, 2}, {1, 3})}};
  const Outcome outcome = Must(Try(program));
  EXPECT_EQ(Returned(outcome.outputs[0]), Full({6}, 5));
  // On the host, the input and the sum. The arena has the copy, and on the GPU one of those beside it.
  const int64_t arena = device() == Device::kGpu ? 256 + 48 : 48;
  EXPECT_EQ(outcome.cost.working_bytes, arena + 2 * 48);
}

TEST_P(ProgramTest, ViewThatStridesCanExpressIsNotCopied) {
  Program program = Call("add", {Viewed(Ref("in"), {3}, {2}, 1), Viewed(Ref("in"), {3}, {-2}, 4)});
  program.inputs = {{"in", Viewed(Handle(Put(Counting({6}), device())), {3, 2}, {1, 3})}};
  const Outcome outcome = Must(Try(program));
  EXPECT_EQ(Returned(outcome.outputs[0]), Full({3}, 5));
  EXPECT_EQ(outcome.cost.working_bytes, device() == Device::kGpu ? 2 * 24 : 24);  // The sum, and its staging.
}

TEST_P(ProgramTest, ShapeAloneReshapesButDoesNotSlice) {
  const TensorSpec six = Handle(Put(Counting({2, 3})));
  EXPECT_EQ(Compute(Echo(Viewed(six, {3, 2}, {}))), Counting({3, 2}));
  EXPECT_TRUE(Fails(Try(Echo(Viewed(six, {2, 2}, {}))), Reason::kInvalidTensor, "give an offset"));
  EXPECT_EQ(Compute(Echo(Viewed(six, {2, 2}, {}, 0))), Counting({2, 2}));
  EXPECT_EQ(Compute(Echo(Viewed(six, {}, {}, 4))), Full({}, 4));
}

TEST_P(ProgramTest, ViewOfAHandleIndexesItsStorage) {
  Program program = Keeping(Doubled());
  program.outputs[0].layout = Layout::kColumnMajor;
  const TensorSpec kept = Handle(Must(Try(program)).outputs[0].handle);
  EXPECT_EQ(Compute(Echo(kept)), DoubledResult());
  EXPECT_EQ(Compute(Echo(Viewed(kept, {6}, {1}))), (Array{{6}, {0, 6, 2, 8, 4, 10}}));
  EXPECT_TRUE(Fails(Try(Echo(Viewed(kept, {6}, {}))), Reason::kInvalidTensor, "needs strides"));
}

TEST_P(ProgramTest, ColumnMajorOutputTurnsOnlyTheLastTwoAxes) {
  for (const DType dtype : kAllDTypes) {
    Program program = Echo(Inline(Counting({2, 2, 3}, dtype)));
    program.outputs[0].layout = Layout::kColumnMajor;
    const OutputTensor output = Must(Try(program)).outputs[0];
    EXPECT_EQ(output.view.strides, (Dims{6, 1, 2}));
    EXPECT_EQ(Returned(output), Counting({2, 2, 3}, dtype));
  }
}

TEST_P(ProgramTest, OneResultGoesSeveralWays) {
  const std::string target = Allocate({.shape = {2, 3}});
  Program program = Doubled();
  program.outputs = {{"s.c", Layout::kRowMajor, ReturnOutput{}},  {"s.c", Layout::kColumnMajor, ReturnOutput{}},
                     {"s.c", Layout::kColumnMajor, KeepOutput{}}, {"s.c", Layout::kColumnMajor, KeepOutput{}},
                     {"s.c", Layout::kRowMajor, KeepOutput{}},    {"s.c", Layout::kRowMajor, WriteOutput{target}}};
  const Outcome outcome = Must(Try(program));
  for (const OutputTensor& output : outcome.outputs) {
    EXPECT_EQ(output.handle.empty() ? Returned(output) : Get(output.handle), DoubledResult());
  }
  EXPECT_EQ(outcome.outputs[5].handle, target);
  EXPECT_EQ(Residents().size(), 4);
}

TEST_P(ProgramTest, KeptViewOutlivesItsSourceAndIsChargedAlone) {
  const std::string source = Put(Counting({1000}));
  Program program = Keeping(Echo(Viewed(Handle(source), {2}, {}, 7)));
  program.release = {source};
  EXPECT_EQ(Get(Must(Try(program)).outputs[0].handle), (Array{{2}, {7, 8}}));
  EXPECT_TRUE(Fails(Try(Echo(Handle(source))), Reason::kUnknownHandle));
  EXPECT_EQ(ResidentBytes(), ResidentCharge(16));
}

TEST_P(ProgramTest, WritesFillATensorPieceByPieceAndOnce) {
  const std::string target = Allocate({.shape = {2, 2, 3}});
  EXPECT_EQ(Must(Try(Writing(Doubled(), target, 6))).outputs[0].view.offset, 6);
  EXPECT_TRUE(Fails(Try(Echo(Handle(target))), Reason::kNotWritten, "bytes 0 to 47"));
  Must(Try(Writing(Echo(Ones({8})), target)));
  EXPECT_EQ(Get(target), (Array{{2, 2, 3}, {1, 1, 1, 1, 1, 1, 0, 2, 4, 6, 8, 10}}));
}

TEST_P(ProgramTest, WriteMustSuitItsTarget) {
  const std::string target = Allocate({.shape = {8}});
  for (const int64_t offset : Dims{-1, 3, INT64_MAX, INT64_MIN}) {
    EXPECT_TRUE(Fails(Try(Writing(Doubled(), target, offset)), Reason::kInvalidParameter, "do not fit"));
  }
  EXPECT_TRUE(Fails(Try(Writing(Doubled(), Allocate({DType::kFloat32, {6}}))), Reason::kUnsupportedDtype));
  EXPECT_TRUE(Fails(Try(Writing(Doubled(), "nothing")), Reason::kUnknownHandle));
  EXPECT_EQ(Find(target)->written.written_bytes(), 0);
}

TEST_P(ProgramTest, WriteNeverTransposesByAccident) {
  for (const Layout layout : {Layout::kRowMajor, Layout::kColumnMajor}) {
    const std::string target = Allocate({.shape = {2, 3}, .layout = layout});
    Program program = Writing(Doubled(), target);
    program.outputs[0].layout = layout == Layout::kRowMajor ? Layout::kColumnMajor : Layout::kRowMajor;
    EXPECT_TRUE(Fails(Try(program), Reason::kInvalidParameter, "layout must be"));
    program.outputs[0].layout = layout;
    Must(Try(program));
    EXPECT_EQ(Get(target), DoubledResult());
  }
}

TEST_P(ProgramTest, EveryInfoComesBackUnlessDeclined) {
  Program program{.steps = {MakeStep("f", "lu_factor", {Inline({{2, 2, 2}, {1, 0, 0, 1, 1, 1, 1, 1}})}),
                            MakeStep("g", "gemm", {Ones({1, 1}), Ones({1, 1})}),
                            MakeStep("z", "solve", {Inline(Full({1, 1}, 0)), Ones({1})})}};
  const Outcome outcome = Must(Try(program));
  EXPECT_TRUE(outcome.outputs.empty());
  ASSERT_EQ(outcome.infos.size(), 2);
  EXPECT_EQ(outcome.infos[0].ref, "f.info");
  EXPECT_EQ(Returned(outcome.infos[0]), Int32s({2}, {0, 2}));
  EXPECT_EQ(Returned(outcome.infos[1]), Int32s({}, {1}));

  program.omit_info = true;
  program.outputs = {{.ref = "z.info"}};
  EXPECT_TRUE(Must(Try(program)).infos.empty());
  EXPECT_EQ(Compute(program), Int32s({}, {1}));
}

TEST_P(ProgramTest, FailedProgramKeepsWritesAndReleasesNothing) {
  const std::string doomed = Put(Counting({2}));
  const std::string target = Allocate({.shape = {6}});
  Program program = Writing(Doubled(), target);
  program.outputs.push_back({.ref = "s.c", .destination = KeepOutput{}});
  program.release = {doomed};
  const int64_t before = ResidentBytes();

  Program bad_step = program;
  bad_step.steps.push_back(MakeStep("bad", "swap_rows", {Ref("s.c"), Inline(Int32s({1}, {9}))}));
  EXPECT_TRUE(Fails(Try(bad_step), Reason::kIndexOutOfRange));
  Program bad_release = program;
  bad_release.release.emplace_back("nothing");
  EXPECT_TRUE(Fails(Try(bad_release), Reason::kUnknownHandle, "release"));

  EXPECT_EQ(Residents().size(), 2);
  EXPECT_EQ(ResidentBytes(), before);
  EXPECT_EQ(Get(doomed), Counting({2}));
  EXPECT_EQ(Find(target)->written.written_bytes(), 0);
}

TEST_P(ProgramTest, RefusesBadNamesAndRefs) {
  const auto refuses = [&](const Program& program, std::string_view text) {
    return Fails(Try(program), Reason::kInvalidProgram, text);
  };
  for (const std::string& name : {std::string(), std::string("a.b"), std::string("a\n"), std::string(65, 'a')}) {
    EXPECT_TRUE(refuses({.inputs = {{name, Ones({1})}}}, "an input needs a name"));
  }
  Program twice = Doubled();
  twice.inputs = {{"s", Ones({1})}};
  EXPECT_TRUE(refuses(twice, "two are called s"));
  EXPECT_TRUE(refuses(Call("lu_factor", {Ref("s.lu")}), "an earlier result (there are none), but is \"s.lu\""));
  Program misspelt = Doubled();
  misspelt.outputs[0].ref = "s.x";
  EXPECT_TRUE(refuses(misspelt, "(s.c), but is \"s.x\""));
  Program endless = Doubled();
  endless.outputs.resize(1025, {.ref = "s.c"});
  EXPECT_TRUE(Fails(Try(endless), Reason::kTooLarge, "1024 outputs"));
}

TEST_P(ProgramTest, DryRunNeedsNoDataAndChangesNothing) {
  const std::string unwritten = Allocate({.shape = {100, 100}});
  Program program = Call("gemm", {TensorSpec{DType::kFloat64, {1000000, 50, 100}}, Handle(unwritten)});
  program.outputs.push_back({.ref = "s.c", .destination = KeepOutput{}});
  program.release = {unwritten};
  program.dry_run = true;
  const Outcome outcome = Must(Try(program));
  for (const OutputTensor& output : outcome.outputs) {
    EXPECT_EQ(output.view.shape, (Dims{1000000, 50, 100}));
    EXPECT_TRUE(output.handle.empty() && output.data.size() == 0);
  }
  EXPECT_EQ(outcome.cost.flops, 1e12);
  EXPECT_EQ(outcome.cost.reply_bytes, 40'000'000'000);
  EXPECT_EQ(outcome.cost.resident_bytes, 40'000'000'000);
  EXPECT_GE(outcome.cost.working_bytes, 40'000'000'000);
  EXPECT_EQ(Residents().size(), 1);

  program.steps[0].operands[0]->shape = {50, 99};
  EXPECT_TRUE(Fails(Try(program), Reason::kShapeMismatch));
}

TEST_P(ProgramTest, BroadcastMatrixIsFactoredOnceInTheFlopCount) {
  const auto flops = [&](std::string_view operation, const Operands& operands) {
    Program program = Call(operation, operands);
    program.dry_run = true;
    return Must(Try(program)).cost.flops;
  };
  const double substitution = 2 * 9 * 9 - 9;
  EXPECT_DOUBLE_EQ(flops("solve", {Ones({9, 9}), Ones({50, 9, 1})}),
                   flops("lu_factor", {Ones({9, 9})}) + 50 * substitution);
}

TEST_P(ProgramTest, RepeatGivesTheSameAnswerAfterItsInputWasReleased) {
  const std::string a = Put({{3, 3}, {0, 1, 0, 2, 0, 0, 0, 0, 0}});
  Program program = Call("lu_factor", {Handle(a)});
  program.outputs = {{.ref = "s.lu", .destination = KeepOutput{}}, {.ref = "s.pivots"}, {.ref = "s.lu"}};
  program.release = {a};
  program.request_id = "r";
  const Outcome first = Must(Try(program));
  const Outcome repeat = Must(Try(program));
  EXPECT_EQ(repeat.outputs[0].handle, first.outputs[0].handle);
  EXPECT_EQ(Returned(repeat.outputs[1]), Int32s({3}, {2, 2, 3}));
  EXPECT_EQ(Returned(repeat.outputs[2]), Get(first.outputs[0].handle));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(repeat.outputs[2].data.data()) % alignof(double), 0);
  EXPECT_EQ(Returned(repeat.infos.at(0)), Int32s({}, {3}));
  EXPECT_EQ(Residents().size(), 1);
  EXPECT_EQ(WorkingBytes(), 0);
}

TEST_P(ProgramTest, RequestIdNamesOneCallOfOneCallerWhileItsHandlesLast) {
  Program program = Keeping(Doubled());
  program.request_id = "r";
  const std::string handle = Must(Try(program)).outputs[0].handle;

  Program other = program;
  other.outputs[0].destination = KeepOutput{std::chrono::seconds(5)};
  EXPECT_TRUE(Fails(Try(other), Reason::kRequestIdReused));
  other = program;
  other.steps[0].operands[0]->shape = {1, 2, 3};
  EXPECT_TRUE(Fails(Try(other), Reason::kRequestIdReused));
  other.request_id = std::string(129, 'r');
  EXPECT_TRUE(Fails(Try(other), Reason::kInvalidParameter, "request_id"));

  const std::string bobs = Must(engine->Run({.name = "bob"}, On(device(), program))).outputs[0].handle;
  EXPECT_NE(bobs, handle);
  Must(engine->store().Release("bob", bobs));

  ReleaseAll();
  EXPECT_EQ(Get(Must(Try(program)).outputs[0].handle), DoubledResult());
}

TEST_P(ProgramTest, FailureIsNotRemembered) {
  const std::string input = Allocate({.shape = {2}});
  Program program = Keeping(Echo(Handle(input)));
  program.request_id = "r";
  EXPECT_TRUE(Fails(Try(program), Reason::kNotWritten));
  Must(Upload(input, 0, Counting({2})));
  EXPECT_EQ(Get(Must(Try(program)).outputs[0].handle), Counting({2}));
}

TEST_P(ProgramTest, RepeatWaitsForACallStillRunning) {
  std::promise<void> started;
  std::promise<void> repeat_waits;
  TensorSpec slow{DType::kFloat64, {1}};
  slow.source = InlineData{8, [&](std::byte* to) {
                             std::fill_n(to, 8, std::byte{0});
                             started.set_value();  // Throws if the program runs twice.
                             repeat_waits.get_future().wait();
                           }};
  Program program = On(device(), Keeping(Echo(slow)));
  program.request_id = "r";
  auto first = std::async(std::launch::async, [&] { return Must(Try(program)).outputs[0].handle; });
  started.get_future().wait();

  Caller repeater = caller;
  repeater.cancelled = [&, polls = 0]() mutable {
    if (polls++ == 0) repeat_waits.set_value();
    return false;
  };
  const std::string handle = Must(engine->Run(repeater, program)).outputs[0].handle;
  EXPECT_EQ(first.get(), handle);
  EXPECT_EQ(Residents().size(), 1);
}

INSTANTIATE_TEST_SUITE_P(Core, ProgramTest, BothDevices(), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::test
