package org.apache.hadoop.hdfs.server.namenode;

import java.net.InetSocketAddress;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.server.namenode.startupprogress.StartupProgress;

/** Hides the NameNode's web server, for which Trino's Hadoop jar lacks Jetty. */
public class NameNodeHttpServer {
    NameNodeHttpServer(Configuration configuration, NameNode node, InetSocketAddress address) {}

    void start() {}

    void stop() {}

    void join() {}

    void setFSImage(FSImage image) {}

    void setNameNodeAddress(InetSocketAddress address) {}

    void setStartupProgress(StartupProgress progress) {}

    InetSocketAddress getHttpAddress() {
        return new InetSocketAddress("127.0.0.1", 9870);
    }

    InetSocketAddress getHttpsAddress() {
        return null;
    }
}
