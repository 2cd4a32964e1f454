public class Deadlock {
  static final Object accounts = new Object(), ledger = new Object();
  static final java.util.concurrent.CountDownLatch bothInside = new java.util.concurrent.CountDownLatch(2);
  static void meet() { bothInside.countDown(); while (bothInside.getCount() > 0) Thread.yield(); }
  static void transfer() { synchronized (accounts) { meet(); synchronized (ledger) { meet(); } } }
  static void audit() { synchronized (ledger) { meet(); synchronized (accounts) { meet(); } } }
  public static void main(String[] arguments) throws Exception {
    new Thread(Deadlock::transfer).start();
    new Thread(Deadlock::audit).start();
    bothInside.await();
    System.out.println("stuck");
  }
}
