import java.util.HashMap;

public class Hot {
  static int hotLeaf(int seed) {
    HashMap<String, Integer> counts = new HashMap<>();
    for (int n = 0; n < 200; ++n) counts.merge("key" + seed * n % 97, 1, Integer::sum);
    return counts.size();
  }

  static int hotCaller(int depth, int seed) {
    return depth == 0 ? hotLeaf(seed) : hotCaller(depth - 1, seed + 1) + 1;
  }

  public static void main(String[] arguments) {
    for (int round = 0; ; ++round) {
      if (hotCaller(8, round) > 0 && round == 200_000) System.out.println("warm");
    }
  }
}
