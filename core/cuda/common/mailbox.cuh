// Messages between the blocks of a cooperative launch. A packet carries its own stamp and moves in one piece, so
// neither side needs a fence, and a message costs about one trip to the second-level cache.
#pragma once

#include <cstdint>

namespace linalg::cuda {

struct alignas(16) Packet {
  uint32_t words[3];
  uint32_t stamp;
};

__device__ inline void Post(Packet* slot, Packet packet) {
  const uint64_t low = packet.words[0] | uint64_t{packet.words[1]} << 32;
  const uint64_t high = packet.words[2] | uint64_t{packet.stamp} << 32;
  asm volatile("{ .reg .b128 bits; mov.b128 bits, {%1, %2}; st.relaxed.gpu.global.b128 [%0], bits; }"
               :
               : "l"(slot), "l"(low), "l"(high)
               : "memory");
}

__device__ inline Packet Peek(const Packet* slot) {
  uint64_t low = 0;
  uint64_t high = 0;
  asm volatile("{ .reg .b128 bits; ld.relaxed.gpu.global.b128 bits, [%2]; mov.b128 {%0, %1}, bits; }"
               : "=l"(low), "=l"(high)
               : "l"(slot)
               : "memory");
  return {{static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32), static_cast<uint32_t>(high)},
          static_cast<uint32_t>(high >> 32)};
}

// Waits until all of `slots` bear `stamp`, looking at them together.
template <int kCount>
__device__ void Collect(const Packet* const (&slots)[kCount], uint32_t stamp, Packet (&packets)[kCount]) {
  for (bool arrived = false; !arrived;) {
    arrived = true;
#pragma unroll
    for (int p = 0; p < kCount; ++p) packets[p] = Peek(slots[p]);
#pragma unroll
    for (int p = 0; p < kCount; ++p) arrived &= packets[p].stamp == stamp;
  }
}

// Room for one number, eight bytes to a packet.
template <class T>
class Envelope {
 public:
  __device__ void Send(T value, uint32_t stamp) {
    uint32_t words[2 * kPackets] = {};
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int p = 0; p < kPackets; ++p) Post(&packets_[p], {{words[2 * p], words[2 * p + 1], 0}, stamp});
  }

  __device__ T Receive(uint32_t stamp) const {
    const Packet* slots[kPackets];
    Packet packets[kPackets];
    uint32_t words[2 * kPackets];
#pragma unroll
    for (int p = 0; p < kPackets; ++p) slots[p] = &packets_[p];
    Collect(slots, stamp, packets);
#pragma unroll
    for (int p = 0; p < kPackets; ++p) {
      words[2 * p] = packets[p].words[0];
      words[2 * p + 1] = packets[p].words[1];
    }
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }

 private:
  static constexpr int kPackets = (sizeof(T) + 7) / 8;

  Packet packets_[kPackets];
};

}  // namespace linalg::cuda
