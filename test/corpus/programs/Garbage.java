/** Allocates 20 MB a second, and keeps only the latest. */
public class Garbage {
  public static void main(String[] arguments) throws InterruptedException {
    byte[][] recent = new byte[50][];
    for (int request = 0; ; request++) {
      recent[request % recent.length] = new byte[200_000];
      Thread.sleep(10);
    }
  }
}
