// What start-up runs on each GPU before Java sees it.
#include "platform.cuh"

#include "abi/self_test.h"

DEVICE_GLOBAL(uint32_t, self_test_seed, 0x6e64346a);

KERNEL(self_test, SelfTestArgs, 256) {
    reinterpret_cast<uint32_t*>(args.results)[threadIdx.x] = self_test_seed ^ threadIdx.x;
}
