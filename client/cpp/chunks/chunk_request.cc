#include "client/cpp/chunks/chunk_request.h"

#include "client/cpp/chunks/shared_copy.h"
#include "client/cpp/chunks/unpacker.h"
#include "client/cpp/record/pattern_state.h"
#include "proto/wire/tensors.h"

namespace linalgd::internal {
namespace {

View PackedView(const ChunkRequest::Sent& input) {
  return View::Dense(input.array->view.dtype, input.part.shape, NaturalLayout(input.array->view));
}

int64_t Padded(int64_t bytes) { return DivideUp(bytes, linalg::kHostAlignment) * linalg::kHostAlignment; }

}  // namespace

absl::Status ChunkRequest::Attach(std::span<const Sent> sent, std::span<const Returned> returned, RegionPool& regions,
                                  int copy_threads, const CallContext& call_context) {
  int64_t total = 0;
  for (const Sent& input : sent) total += Padded(PackedView(input).bytes());
  attachments = Attachments(total);
  for (const Returned& output : returned) total += Padded(output.bytes);
  region = BorrowForTensors(regions, total, call_context);

  int64_t used = 0;
  const auto place = [&](int64_t bytes, v1::SharedBytes& message) {
    call_context.NoteShared(bytes);
    return NameRange(region, std::exchange(used, used + Padded(bytes)), bytes, message);
  };
  for (const Sent& input : sent) {
    const View packed = PackedView(input);
    const Layout layout = NaturalLayout(input.array->view);
    linalg::wire::Describe(packed, *input.message);
    if (region && packed.bytes() > 0) {
      std::byte* shared = place(packed.bytes(), *input.message->mutable_shared());
      call_context.traffic->sent += packed.bytes();
      CopyToShared(*input.array, input.part, layout, shared, copy_threads);
    } else {
      LINALG_ASSIGN_OR_RETURN(Buffer bytes, Pack(*input.array, input.part, layout));
      input.message->set_data(attachments.Add(std::move(bytes)));
    }
  }
  for (const Returned& output : returned) {
    if (!region || output.bytes == 0) continue;
    place(output.bytes, *output.message->mutable_shared());
    call_context.traffic->received += output.bytes;
  }
  region.NoteSent();
  return absl::OkStatus();
}

absl::Status ChunkRequest::Unpack(int index, const v1::RunResponse& reply, const Payloads& payloads,
                                  const HostArray& array, const Box& box, int copy_threads) const {
  const v1::Output& asked = request.run().program().outputs(index);
  if (!asked.has_shared()) return internal::Unpack(payloads.Of(reply.outputs(index).tensor().data()), array, box);
  CopyFromShared(region->memory().data() + asked.shared().offset(), array, box, NaturalLayout(array.view),
                 copy_threads);
  return absl::OkStatus();
}

bool ChunkRequest::ForgetAnalysesIfLost(const absl::Status& refusal) const {
  if (!HasReason(refusal, Reason::kUnknownHandle) && !HasReason(refusal, Reason::kWrongInstance)) return false;
  for (const auto& [pattern, analysis] : analyses) pattern->analyses.Forget(analysis);
  return !analyses.empty();
}

absl::Status Unpack(const linalg::wire::Payload& payload, const HostArray& array, const Box& box) {
  Unpacker unpacker(array, box, NaturalLayout(array.view));
  if (payload.size != unpacker.missing_bytes()) {
    return linalg::Error(Reason::kInternal, "the daemon sent {} bytes for a result of {}", payload.size,
                         unpacker.missing_bytes());
  }
  for (const std::span<const std::byte> piece : payload.pieces) unpacker.Append(piece);
  return absl::OkStatus();
}

}  // namespace linalgd::internal
