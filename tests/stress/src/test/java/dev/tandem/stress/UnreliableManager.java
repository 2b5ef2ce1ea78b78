package dev.tandem.stress;

import dev.tandem.DType;
import dev.tandem.Tensors;
import dev.tandem.memory.Block;
import dev.tandem.memory.ManagerContext;
import dev.tandem.memory.MemoryManager;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A manager that now and then breaks a rule, and that lets every thread at its context and blocks.
 */
final class UnreliableManager implements MemoryManager {
  private final World world;
  private final AtomicLong requests = new AtomicLong();

  UnreliableManager(World world) {
    this.world = world;
  }

  @Override
  public void initialize(ManagerContext context) {
    world.put(ManagerContext.class, context, new Dice(requests.incrementAndGet()));
  }

  @Override
  public Block alloc(ManagerContext context, long bytes, boolean userLock) {
    Dice dice = new Dice(requests.incrementAndGet());
    return switch (dice.below(400)) {
      case 0 -> throw new IllegalStateException("the manager is having a bad day");
      case 1 -> (Block) world.take(Block.class, dice);
      case 2 -> {
        Tensors.zeros(context.space(), DType.INT8, 1).close();
        yield null;
      }
      default -> {
        Block block = context.nativeAlloc(bytes);
        world.put(Block.class, block, dice);
        yield block;
      }
    };
  }
}
