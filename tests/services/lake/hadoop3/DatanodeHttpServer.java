package org.apache.hadoop.hdfs.server.datanode.web;

import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;

/** Hides the DataNode's web server, for which Trino's Hadoop jar lacks Jetty. */
public class DatanodeHttpServer {
    public DatanodeHttpServer(Configuration configuration, DataNode node, ServerSocketChannel channel) {}

    public void start() {}

    public void close() {}

    public InetSocketAddress getHttpAddress() {
        return null;
    }

    public InetSocketAddress getHttpsAddress() {
        return null;
    }
}
